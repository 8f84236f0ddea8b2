#include "gate/answer_waiter.h"

#include "base/scope_exit.h"
#include "store/held_requests.h"

namespace keepup {
namespace {

// How soon an answer from another process is noticed.
constexpr Duration poll_interval(15);

}  // namespace

Decision AnswerWaiter::in_turn(const std::string& id, const std::function<Decision()>& seek) {
  std::unique_lock lock(mutex_);
  const std::int64_t cancellations = cancellations_;
  changed_.wait(lock, [&] { return deciding_.insert(id).second; });
  const bool cancelled = cancellations != cancellations_;
  lock.unlock();
  const ScopeExit done([&] {
    const std::lock_guard relock(mutex_);
    deciding_.erase(id);
    changed_.notify_all();
  });
  return cancelled ? Decision{false, DecidedBy::cancelled, "the command was interrupted"} : seek();
}

bool AnswerWaiter::can_hold() const {
  const std::lock_guard lock(mutex_);
  return holding_ && (prompter_.can_prompt() || wait_.count() > 0);
}

Decision AnswerWaiter::timed_out() const {
  return {false, DecidedBy::timeout, cat("nobody answered within ", format_duration(wait_))};
}

std::optional<Decision> AnswerWaiter::look_for_answer(const Approval& approval, const Strings& ids) {
  // Everyone who waited on a request shares its answer, even one given only once.
  const auto shared_answer = [&]() -> std::optional<Decision> {
    const auto now = approval_by_number(database_, approval.number);
    const auto grant = now ? grant_by_number(database_, now->grant_number) : std::nullopt;
    if (!grant) return std::nullopt;
    grants_.hold(*grant);
    return decision_of(*grant, true);
  };
  if (auto decision = shared_answer()) return decision;
  if (!grants_.find(ids)) return std::nullopt;
  if (auto decision = shared_answer()) return decision;
  const auto grant = grants_.use(ids);
  if (!grant) return std::nullopt;
  close_approval(database_, approval.number, grant->allow ? ApprovalStatus::approved : ApprovalStatus::denied,
                 grant->number);
  return decision_of(*grant, false);
}

Decision AnswerWaiter::await(Approval approval, const Strings& ids) {
  const auto deadline = wait_.count() > 0 ? Clock::now() + wait_ : Clock::time_point::max();
  std::unique_lock lock(mutex_);
  const std::int64_t cancellations = cancellations_;
  lock.unlock();
  const Awaited awaited(database_.state_folder(), approval.short_id);
  const auto put_question = [&] {
    lock.lock();
    prompted_.insert(approval.number);
    lock.unlock();
    prompter_.ask(approval);
  };
  put_question();

  std::optional<Decision> decision;
  while (!(decision = look_for_answer(approval, ids))) {
    lock.lock();
    changed_.wait_for(lock, poll_interval);
    const bool cancelled = cancellations != cancellations_ || !holding_;
    lock.unlock();
    if (cancelled || Clock::now() >= deadline) {
      close_approval(database_, approval.number, ApprovalStatus::expired);
      decision = look_for_answer(approval, ids);
      if (!decision && cancelled)
        decision = {false, DecidedBy::cancelled, "the command was interrupted or ended before an answer"};
      if (!decision) decision = timed_out();
      break;
    }
    // Another command that shared this request has given up on it.
    if (approval_by_number(database_, approval.number).value_or(approval).status == ApprovalStatus::expired) {
      prompter_.withdraw(approval, "asking again");
      approval = request_approval(database_, approval.project, approval.request);
      put_question();
    }
  }
  prompter_.withdraw(approval, cat(decision->allowed ? "allowed" : "denied", " (", decision->decided_by.text(), ")"));
  return *decision;
}

void AnswerWaiter::answer(std::int64_t approval, const Answer& answer) {
  {
    const std::lock_guard lock(mutex_);
    if (prompted_.erase(approval) == 0) return;
  }
  if (const auto asked = approval_by_number(database_, approval)) resolve_approval(database_, *asked, answer);
  changed_.notify_all();
}

void AnswerWaiter::cancel_held() {
  const std::lock_guard lock(mutex_);
  ++cancellations_;
  changed_.notify_all();
}

void AnswerWaiter::stop_holding() {
  const std::lock_guard lock(mutex_);
  holding_ = false;
  changed_.notify_all();
}

}  // namespace keepup
