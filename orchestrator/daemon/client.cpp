#include "daemon/client.h"

#include <unistd.h>

#include <csignal>

#include "base/account.h"
#include "gate/describe.h"

namespace keepup {
namespace {

Answer answer_of(wire::Choice choice) {
  // A refusal at the prompt is remembered for the rest of the command, so that a retry loop does not ask again.
  return {.allow = choice != wire::Choice::deny,
          .scope = choice == wire::Choice::project                                 ? Scope::project
                   : choice == wire::Choice::run || choice == wire::Choice::folder ? Scope::run
                                                                                   : Scope::once,
          .whole_folder = choice == wire::Choice::folder,
          .by = {DecidedBy::prompt, user_name(geteuid())}};
}

}  // namespace

void Client::attend(const std::shared_ptr<AnswerWaiter>& waiter, bool can_prompt) {
  const std::lock_guard lock(mutex_);
  waiters_.push_back(waiter);
  if (waiters_.size() > 1) return;
  can_prompt_ = can_prompt;
  reader_ = std::thread([this] { read_messages(); });
}

void Client::forget_command() {
  post([](CommandState& now) { now = {.client_gone = now.client_gone}; });
}

void Client::read_messages() {
  const auto with_waiter = [&](auto action) {
    std::unique_lock lock(mutex_);
    const std::vector waiters = waiters_;
    lock.unlock();
    for (const std::weak_ptr<AnswerWaiter>& waiter : waiters) {
      if (const auto alive = waiter.lock()) action(*alive);
    }
  };
  try {
    while (auto received = link_.receive()) {
      if (const auto* answer = std::get_if<wire::PromptReply>(&received->message)) {
        with_waiter([&](AnswerWaiter& alive) { alive.answer(answer->approval, answer_of(answer->choice)); });
      } else if (const auto* signal = std::get_if<wire::Signal>(&received->message)) {
        post([&](CommandState& now) { now.signals.push_back(*signal); });
      } else if (std::holds_alternative<wire::OutputExceeded>(received->message)) {
        post([](CommandState& now) { now.output_exceeded = true; });
      } else if (std::holds_alternative<wire::Discard>(received->message)) {
        post([&](CommandState& /*now*/) { discarded_ = std::move(received->fds); });
      }
    }
  } catch (const Error& error) {
    link_.send(wire::Failure{error.what(), error.hint()});
  }
  can_prompt_ = false;
  with_waiter([](AnswerWaiter& alive) { alive.cancel_held(); });
  post([](CommandState& now) { now.client_gone = true; });
}

CommandState Client::collect(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [&] { return posts_ > 0; });
  posts_ = 0;
  CommandState& now = state_;
  return {std::exchange(now.signals, {}),      now.client_gone,         now.output_exceeded, now.started,
          std::exchange(now.suspended, false), std::move(now.terminal), now.exited,          now.lost};
}

std::vector<Fd> Client::await_leaving(Duration patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return state_.client_gone; });
  return std::move(discarded_);
}

void Client::hang_up() {
  link_.hang_up();
  if (reader_.joinable()) reader_.join();
}

bool Client::is_gone() {
  const std::lock_guard lock(mutex_);
  return state_.client_gone;
}

void Client::announce(const Approval& approval) { link_.send(wire::Requested{approval_event(approval)}); }

void Client::ask(const Approval& approval) {
  if (can_prompt_) {
    link_.send(wire::Question{approval.number, describe_approval(approval), approval.request.folder});
  } else {
    tell(cat("waiting for approval of ", approval.crossing, ": ", resolve_command(approval.short_id)));
  }
}

void Client::withdraw(const Approval& approval, const std::string& why) {
  link_.send(wire::Withdraw{approval.number, why});
}

void Client::tell(const std::string& line) { link_.send(wire::Notice{line}); }

}  // namespace keepup
