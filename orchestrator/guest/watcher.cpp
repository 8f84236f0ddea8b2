#include "guest/watcher.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "base/files.h"
#include "guest/alarm.h"

namespace keepup::guest {
namespace {

void respond(int listener, std::uint64_t call, const wire::CallResult& result, int value = 0) {
  seccomp_notif_resp response{.id = call,
                              .val = value,
                              .error = result.proceed ? 0 : -result.error,
                              .flags = result.proceed ? std::uint32_t{SECCOMP_USER_NOTIF_FLAG_CONTINUE} : 0U};
  TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

}  // namespace

template <class Attempt>
void Watcher::report(Attempt attempt, const Command& command, const Held& held) {
  // If the caller has died, its id may be another thread's and what was read means nothing.
  std::uint64_t call = held.call;
  if (TEMP_FAILURE_RETRY(ioctl(held.listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call)) != 0) return;
  attempt.request = ++requests_;
  attempt.command = command.id;
  held_.emplace(attempt.request, held);
  link_.send(std::move(attempt));
}

void Watcher::on_calls(const Command& command) {
  using std::chrono::microseconds;
  constexpr microseconds longest_gap(200);
  constexpr microseconds slice(1'000);
  constexpr microseconds longest_wait(10'000);

  const auto began = Clock::now();
  if (began - last_call_ > longest_gap) burst_began_ = began;
  const auto burst = std::chrono::duration_cast<microseconds>(began - burst_began_);
  if (serve_call(command) && burst > slice / 2) {
    // Waiting in the listener itself saves a poll of every descriptor for each call. The alarm ends the wait that
    // follows a burst's last call. A timer that is due before the kernel's next tick costs as much as several calls in
    // a virtual machine, so it is set further off as the burst goes on.
    const Alarm alarm(std::clamp(burst / 4, slice, longest_wait));
    while (Clock::now() - began < slice && serve_call(command)) {
    }
  }
  writes_.forget_folder();
  last_call_ = Clock::now();
}

bool Watcher::serve_call(const Command& command) {
  const int listener = command.listener.get();
  seccomp_notif held{};
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &held) != 0) return false;
  caller_.select(static_cast<pid_t>(held.pid));
  tally_.select(command.id);
  const Call* call = calls_.find(held.data);
  if (calls_.is_exec(held.data)) {
    on_exec(command, call, held);
    return false;
  }
  if (const auto emulated = call == nullptr ? std::nullopt : emulate(*call, held.data, caller_)) {
    on_emulated(command, *emulated, held.id);
    return emulated->blocked == nullptr;
  }
  auto reading = call == nullptr ? proceed : writes_.read(*call, held.data, caller_);
  if (const auto* result = std::get_if<wire::CallResult>(&reading)) {
    respond(listener, held.id, *result);
    return true;
  }
  auto& attempt = std::get<wire::WriteAttempt>(reading);
  const Held waiting{listener, held.id, (attempt.flags & O_CLOEXEC) != 0};
  report(std::move(attempt), command, waiting);
  return false;
}

void Watcher::on_emulated(const Command& command, const Emulated& result, std::uint64_t call) {
  const Held held{command.listener.get(), call, result.close_on_exec, false};
  if (result.written) tally_.add_mark(result.written->identity());
  auto reading = result.blocked == nullptr ? proceed : writes_.read(*result.blocked, result.blocked_data, caller_);
  if (auto* attempt = std::get_if<wire::WriteAttempt>(&reading)) return report(std::move(*attempt), command, held);
  answer(held, {.error = result.error}, result.file);
}

void Watcher::on_exec(const Command& command, const Call* call, const seccomp_notif& held) {
  const int listener = command.listener.get();
  // The launch was decided before the sandbox was asked to start it.
  if (static_cast<pid_t>(held.pid) == command.pid && command.is_starting()) return respond(listener, held.id, proceed);

  wire::ProgramAttempt attempt;
  caller_.forget();
  const auto path = call != nullptr ? caller_.read_text(held.data.args[call->path], PATH_MAX) : std::nullopt;
  if (path) {
    const std::string reached =
        caller_.reach(call->folder < 0 ? AT_FDCWD : static_cast<int>(held.data.args[call->folder]), *path);
    // A search of PATH tries many places where there is nothing.
    if (!best_effort::exists(reached) && errno == ENOENT) return respond(listener, held.id, proceed);
    if (auto argv = caller_.read_argv(held.data.args[call->value])) {
      attempt.program = path->empty() ? best_effort::read_link(reached).value_or("") : *path;
      attempt.argv = std::move(*argv);
    }
  }
  caller_.forget();
  report(std::move(attempt), command, {listener, held.id, false});
}

void Watcher::on_result(const wire::CallResult& result, const Fd& file) {
  if (const auto entry = held_.extract(result.request)) answer(entry.mapped(), result, file);
}

void Watcher::answer(const Held& held, const wire::CallResult& result, const Fd& file) {
  if (result.proceed && !held.may_proceed) return respond(held.listener, held.call, {.error = EROFS});
  if (!file) return respond(held.listener, held.call, result);
  seccomp_notif_addfd handover{.id = held.call,
                               .flags = SECCOMP_ADDFD_FLAG_SEND,
                               .srcfd = static_cast<std::uint32_t>(file.get()),
                               .newfd_flags = held.close_on_exec ? std::uint32_t{O_CLOEXEC} : 0U};
  if (ioctl(held.listener, SECCOMP_IOCTL_NOTIF_ADDFD, &handover) >= 0) return;
  // Before Linux 5.14 adding and answering are two steps.
  handover.flags = 0;
  const int number = ioctl(held.listener, SECCOMP_IOCTL_NOTIF_ADDFD, &handover);
  respond(held.listener, held.call, {.error = number < 0 ? errno : 0}, std::max(number, 0));
}

void Watcher::forget(const Command& command) {
  std::erase_if(held_, [&](const auto& entry) { return entry.second.listener == command.listener.get(); });
}

}  // namespace keepup::guest
