#include "base/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace keepup {

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    reset();
    number_ = other.release();
  }
  return *this;
}

void Fd::reset() {
  if (number_ < 0) return;
  const int saved = errno;
  close(release());
  errno = saved;
}

Event::Event() : fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!fd_) throw system_error("cannot make an event");
}

void Event::set() const { eventfd_write(fd_.get(), 1); }

void Event::clear() const {
  eventfd_t ignored = 0;
  eventfd_read(fd_.get(), &ignored);
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

Pty make_pty() {
  Pty pty{Fd(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC))};
  if (pty.master && unlockpt(pty.master.get()) == 0)
    pty.slave = Fd(ioctl(pty.master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!pty.slave) throw system_error("cannot make a terminal");
  return pty;
}

Fd duplicate(int fd) {
  Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, 3));
  if (!copy) throw system_error("cannot copy a descriptor");
  return copy;
}

std::vector<int> numbers_of(const std::vector<Fd>& fds) {
  std::vector<int> numbers;
  numbers.reserve(fds.size());
  for (const Fd& fd : fds) numbers.push_back(fd.get());
  return numbers;
}

std::string proc_path(int fd) { return cat("/proc/self/fd/", fd); }

bool write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = write(fd, data.data(), data.size());
    if (written >= 0) {
      data.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd waiting{fd, POLLOUT, 0};
      poll(&waiting, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool wait_readable(int fd, std::chrono::milliseconds timeout) {
  pollfd waiting{fd, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&waiting, 1, static_cast<int>(timeout.count()))) > 0;
}

std::size_t bytes_waiting(int fd) {
  int count = 0;
  ioctl(fd, FIONREAD, &count);
  return static_cast<std::size_t>(std::max(count, 0));
}

void set_blocking(int fd, bool blocking) {
  const int flags = fcntl(fd, F_GETFL);
  fcntl(fd, F_SETFL, blocking ? flags & ~O_NONBLOCK : flags | O_NONBLOCK);
}

std::string shared_path(int fd) { return cat("/proc/", getpid(), "/fd/", fd); }

Fd memory_file(std::string_view content) {
  Fd file(memfd_create("keepup", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), content)) throw system_error("cannot make a file in memory");
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

}  // namespace keepup
