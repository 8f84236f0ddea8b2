// Closes file descriptors automatically, and wraps the small system calls that are made on them.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace keepup {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { reset(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }
  // Keeps errno, so that a failure can be reported after its clean-up.
  void reset();

 private:
  int number_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

struct Pty {
  Fd master;
  Fd slave;
};

// A flag that poll() can wait for.
class Event {
 public:
  Event();
  void set() const;
  void clear() const;
  int fd() const { return fd_.get(); }

 private:
  Fd fd_;
};

// Every descriptor made here is closed on exec.
Pipe make_pipe();
Pty make_pty();
Fd duplicate(int fd);
std::vector<int> numbers_of(const std::vector<Fd>& fds);
// The path under /proc that names an open descriptor.
std::string proc_path(int fd);
// Like `proc_path`, but another process of this user can open it too.
std::string shared_path(int fd);

// A file with no name, positioned at its start.
Fd memory_file(std::string_view content);

// Waits on a non-blocking descriptor too. False, with errno set, when the write fails.
bool write_all(int fd, std::string_view data);
// A negative timeout waits for ever. True also when the other end has hung up.
bool wait_readable(int fd, std::chrono::milliseconds timeout);
// How much can be read from a pipe or socket now.
std::size_t bytes_waiting(int fd);
void set_blocking(int fd, bool blocking);

}  // namespace keepup
