#include "client/own_pipe.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

namespace keepup {
namespace {

// True for the very end that pipe() made. One that was opened by a name has O_LARGEFILE, and may have siblings.
bool is_original_write_end(int fd) {
  struct stat info {};
  return fstat(fd, &info) == 0 && S_ISFIFO(info.st_mode) && (fcntl(fd, F_GETFL) & ~O_NONBLOCK) == O_WRONLY;
}

}  // namespace

// The kernel does not say who holds an open file, but it takes one out of an epoll set when the last holder lets go. So
// this process moves to a second opening of the pipe, and looks whether the first is gone.
Fd unshared_stdout() {
  if (!is_original_write_end(STDOUT_FILENO)) return {};
  Fd reopened(open(proc_path(STDOUT_FILENO).c_str(), O_WRONLY | O_CLOEXEC));
  const Fd set(epoll_create1(EPOLL_CLOEXEC));
  epoll_event nothing{};
  if (!reopened || epoll_ctl(set.get(), EPOLL_CTL_ADD, STDOUT_FILENO, &nothing) != 0) return {};
  if (same_file(STDERR_FILENO, STDOUT_FILENO)) {
    if (!is_original_write_end(STDERR_FILENO)) return {};
    dup2(reopened.get(), STDERR_FILENO);
  }
  dup2(reopened.get(), STDOUT_FILENO);

  const std::string members = read_file_or_empty(cat("/proc/self/fdinfo/", set.get()));
  if (members.empty() || has_text(members, "tfd:") || bytes_waiting(reopened.get()) > 0) return {};
  // The command may be another user, and `> /dev/stdout` opens the pipe again.
  fchmod(reopened.get(), 0666);
  return reopened;
}

}  // namespace keepup
