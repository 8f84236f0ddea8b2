#include "backend/guest_process.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "base/files.h"
#include "base/sockets.h"
#include "base/subprocess.h"

namespace keepup {
namespace {

bool leads_a_namespace(pid_t pid) {
  return std::ranges::any_of(split(best_effort::read_file(cat("/proc/", pid, "/status")), '\n'), [](const auto& line) {
    return line.starts_with("NSpid:") && line.ends_with("\t1") && split(line, '\t').size() > 2;
  });
}

}  // namespace

GuestProcess::GuestProcess(int link) : pid_(peer_of(link).pid) {
  if (pid_ > 0) handle_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  if (!leads_a_namespace(pid_)) handle_.reset();
}

bool GuestProcess::kill() const {
  return handle_ && (syscall(SYS_pidfd_send_signal, handle_.get(), SIGKILL, nullptr, 0) == 0 || errno == ESRCH);
}

// The kernel reports a death only after taking the sandbox's mounts apart, which takes milliseconds. A guest that has
// begun to exit and has no other thread or child is as good as dead.
bool GuestProcess::is_last_and_exiting() const {
  constexpr std::size_t flags_field = 6;
  constexpr std::size_t threads_field = 17;
  constexpr std::int64_t exiting_flag = 4;
  try {
    const Strings fields = fields_after_name(read_file(cat("/proc/", pid_, "/stat")).value_or(""));
    return fields.size() > threads_field && (parse_integer(fields[flags_field]).value_or(0) & exiting_flag) != 0 &&
           fields[threads_field] == "1" && read_file(cat("/proc/", pid_, "/task/", pid_, "/children")) == "";
  } catch (const Error&) {
    return false;
  }
}

bool GuestProcess::await_end(Duration patience) const {
  const auto began = Clock::now();
  for (pollfd death{handle_.get(), POLLIN, 0}; Clock::now() - began < patience;) {
    if (is_last_and_exiting()) return true;
    const timespec pause{.tv_nsec = Clock::now() - began < Duration(5) ? 50'000 : 5'000'000};
    if (ppoll(&death, 1, &pause, nullptr) > 0) return true;
  }
  return false;
}

}  // namespace keepup
