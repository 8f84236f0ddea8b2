#include "client/input.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "client/pipe_sizes.h"
#include "client/terminal.h"

namespace keepup {
namespace {

// A pager or an editor that shares the terminal takes it out of line mode, and the keys are then its own.
bool keyboard_is_ours() {
  termios modes{};
  return in_foreground(STDIN_FILENO) && tcgetattr(STDIN_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) != 0;
}

bool has_no_writer(int pipe) {
  pollfd state{pipe, 0, 0};
  return poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) != 0;
}

}  // namespace

Fd Input::open_pipe() {
  struct stat input {};
  fstat(STDIN_FILENO, &input);
  Pipe pipe = make_pipe();
  // The command may be another user, and `< /dev/stdin` opens the pipe again.
  fchmod(pipe.read.get(), 0644);
  set_blocking(pipe.write.get(), false);
  source_ = S_ISREG(input.st_mode)      ? Source::file
            : S_ISFIFO(input.st_mode)   ? Source::pipe
            : S_ISSOCK(input.st_mode)   ? Source::socket
            : isatty(STDIN_FILENO) != 0 ? Source::keyboard
                                        : Source::stream;
  sink_ = std::move(pipe.write);
  reading_end_ = duplicate(pipe.read.get());
  null_ = Fd(open("/dev/null", O_WRONLY | O_CLOEXEC));
  return std::move(pipe.read);
}

void Input::use_terminal(Fd master) {
  source_ = Source::raw_keyboard;
  sink_ = std::move(master);
  set_blocking(sink_.get(), false);
}

Input::Wait Input::wait() const {
  using std::chrono::microseconds;
  if (!sink_) return {};
  // The kernel has no event for a pipe that has become empty, so it is looked at: less often, the longer it lies still.
  if (offered_ > 0)
    return {.at_most =
                std::clamp<Clock::duration>((Clock::now() - last_progress_) / 4, microseconds(20), Duration(50))};
  if (!pending_.empty()) return {{sink_.get(), POLLOUT, 0}};
  if (source_ == Source::keyboard && !keyboard_is_ours()) return {.at_most = Duration(100)};
  return {{STDIN_FILENO, POLLIN, 0}};
}

void Input::step() {
  if (source_ == Source::pipe || source_ == Source::socket) {
    if (offered_ > 0) take_what_was_read(bytes_waiting(reading_end_.get()));
    if (offered_ == 0) offer();
    return;
  }
  if (pending_.empty()) take();
  if (!pending_.empty()) give();
}

void Input::offer() {
  ssize_t count = 0;
  if (source_ == Source::pipe) {
    count = tee(STDIN_FILENO, sink_.get(), large_pipe, SPLICE_F_NONBLOCK);
  } else {
    std::array<char, usual_pipe> buffer;
    count = recv(STDIN_FILENO, buffer.data(), buffer.size(), MSG_PEEK | MSG_DONTWAIT);
    if (count > 0) count = write(sink_.get(), buffer.data(), static_cast<std::size_t>(count));
  }
  if (count < 0 && errno == EAGAIN && bytes_waiting(reading_end_.get()) == 0) return;
  if (count <= 0) return sink_.reset();
  offered_ = static_cast<std::size_t>(count);
  last_progress_ = Clock::now();
  if (source_ == Source::pipe && has_no_writer(STDIN_FILENO) && bytes_waiting(STDIN_FILENO) == offered_) sink_.reset();
}

void Input::take_what_was_read(std::size_t unread) {
  const std::size_t count = offered_ - std::min(unread, offered_);
  if (count == 0) return;
  if (source_ == Source::pipe) {
    discard(STDIN_FILENO, count);
  } else {
    std::array<char, usual_pipe> buffer;
    recv(STDIN_FILENO, buffer.data(), count, MSG_DONTWAIT);
  }
  offered_ -= count;
  last_progress_ = Clock::now();
  // A heavy stream is worth larger pipes, on which the three processes have to take turns less often.
  if (taken_ < large_pipe && (taken_ += count) >= large_pipe) {
    for (const int pipe : {STDIN_FILENO, reading_end_.get()}) fcntl(pipe, F_SETPIPE_SZ, large_pipe);
  }
}

void Input::take() {
  if (source_ == Source::keyboard && !keyboard_is_ours()) return;
  if (!wait_readable(STDIN_FILENO, {})) return;
  std::array<char, usual_pipe> buffer;
  const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
  if (count < 0 && errno == EAGAIN) return;
  if (count <= 0) return sink_.reset();
  pending_.assign(buffer.data(), static_cast<std::size_t>(count));
  taken_ += pending_.size();
}

void Input::give() {
  const ssize_t written = write(sink_.get(), pending_.data(), pending_.size());
  if (written > 0) pending_.erase(0, static_cast<std::size_t>(written));
  if (written < 0 && errno != EAGAIN) sink_.reset();
}

// Others share these pipes, so their flags are left alone; splice can be told not to wait.
std::size_t Input::discard(int pipe, std::size_t most) const {
  return static_cast<std::size_t>(
      std::max<ssize_t>(splice(pipe, nullptr, null_.get(), nullptr, most, SPLICE_F_NONBLOCK), 0));
}

void Input::finish() {
  sink_.reset();
  if (!reading_end_) return;
  // What goes back to the caller must not also reach something that the command left running.
  const std::size_t unread = discard(reading_end_.get(), large_pipe) + pending_.size();
  // The command can write to its own pipe and inflate the count, so the file is never rewound past what was taken.
  if (source_ == Source::file) lseek(STDIN_FILENO, -static_cast<off_t>(std::min(unread, taken_)), SEEK_CUR);
  take_what_was_read(unread);
  reading_end_.reset();
}

}  // namespace keepup
