#include "client/input.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "client/terminal.h"

namespace keepup {
namespace {

constexpr int page = 4096;

// A pager or an editor that shares the terminal takes it out of line mode, and the keys are then its own.
bool keyboard_is_ours() {
  termios modes{};
  return in_foreground(STDIN_FILENO) && tcgetattr(STDIN_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) != 0;
}

}  // namespace

Fd Input::open_pipe() {
  struct stat input {};
  struct statfs filesystem {};
  fstat(STDIN_FILENO, &input);
  if (S_ISFIFO(input.st_mode)) {
    // The command may be another user, and `< /dev/stdin` opens the pipe again.
    if (geteuid() == 0 && fstatfs(STDIN_FILENO, &filesystem) == 0 && filesystem.f_type == PIPEFS_MAGIC)
      fchmod(STDIN_FILENO, 0644);
    return duplicate(STDIN_FILENO);
  }
  Pipe pipe = make_pipe();
  fchmod(pipe.read.get(), 0644);
  set_blocking(pipe.write.get(), false);
  rewinds_ = S_ISREG(input.st_mode);
  source_ = rewinds_                    ? Source::file
            : S_ISSOCK(input.st_mode)   ? Source::socket
            : isatty(STDIN_FILENO) != 0 ? Source::keyboard
                                        : Source::stream;
  // A pipe of one page is writable only when it is empty, which tells when the command has read what it was offered.
  if (source_ == Source::socket) fcntl(pipe.write.get(), F_SETPIPE_SZ, page);
  sink_ = std::move(pipe.write);
  reading_end_ = duplicate(pipe.read.get());
  return std::move(pipe.read);
}

void Input::use_terminal(Fd master) {
  source_ = Source::raw_keyboard;
  sink_ = std::move(master);
  set_blocking(sink_.get(), false);
}

pollfd Input::wait(int& timeout_ms) {
  if (!sink_) return {-1, 0, 0};
  if (!pending_.empty() || peeked_ > 0) return {sink_.get(), POLLOUT, 0};
  if (source_ != Source::keyboard || keyboard_is_ours()) return {STDIN_FILENO, POLLIN, 0};
  timeout_ms = 100;
  return {-1, 0, 0};
}

void Input::step() {
  if (pending_.empty() && peeked_ > 0) return settle_socket();
  if (pending_.empty()) take();
  if (!pending_.empty()) give();
}

void Input::take() {
  if (source_ == Source::keyboard && !keyboard_is_ours()) return;
  std::array<char, 65536> buffer;
  const ssize_t count = source_ == Source::socket ? recv(STDIN_FILENO, buffer.data(), page, MSG_PEEK | MSG_DONTWAIT)
                                                  : read(STDIN_FILENO, buffer.data(), buffer.size());
  if (count < 0 && errno == EAGAIN) return;
  if (count <= 0) return sink_.reset();
  pending_.assign(buffer.data(), static_cast<std::size_t>(count));
  if (source_ == Source::socket) peeked_ = pending_.size();
}

void Input::give() {
  const ssize_t written = write(sink_.get(), pending_.data(), pending_.size());
  if (written > 0) pending_.erase(0, static_cast<std::size_t>(written));
  if (written < 0 && errno != EAGAIN) sink_.reset();
}

std::size_t Input::unread() const { return bytes_waiting(reading_end_.get()) + pending_.size(); }

void Input::settle_socket() {
  std::array<char, page> consumed;
  const std::size_t read_by_command = peeked_ - std::min(unread(), peeked_);
  if (read_by_command > 0) recv(STDIN_FILENO, consumed.data(), read_by_command, MSG_DONTWAIT);
  peeked_ -= read_by_command;
}

void Input::finish() {
  if (std::exchange(rewinds_, false)) lseek(STDIN_FILENO, -static_cast<off_t>(unread()), SEEK_CUR);
  if (peeked_ > 0) settle_socket();
  peeked_ = 0;
  sink_.reset();
}

}  // namespace keepup
