#include "wire/carried_stream.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/sockets.h"
#include "wire/codec.h"

namespace keepup::wire {
namespace {

constexpr std::size_t largest_piece = std::size_t{64} << 10U;
constexpr std::size_t largest_window = std::size_t{8} << 20U;
constexpr int input_window = 1 << 20;

// There can be thousands of connections, so theirs starts small.
std::size_t first_window(StreamKind kind) {
  if (kind == StreamKind::connection || kind == StreamKind::unix_connection) return std::size_t{32} << 10U;
  if (kind == StreamKind::input) return input_window;
  return kind == StreamKind::bulk ? largest_window : std::size_t{128} << 10U;
}

// The pty only carries bytes. The real one, at the far end, does the echoing and the line editing.
std::pair<Fd, Fd> raw_terminal() {
  Pty pty = make_pty();
  termios modes{};
  cfmakeraw(&modes);
  modes.c_cflag |= CREAD;
  tcsetattr(pty.slave.get(), TCSANOW, &modes);
  return {std::move(pty.slave), std::move(pty.master)};
}

// The end to keep, and the end to give away.
std::pair<Fd, Fd> ends_for(StreamKind kind) {
  if (kind == StreamKind::connection) return loopback_pair();
  if (kind == StreamKind::terminal) return raw_terminal();
  if (kind == StreamKind::bulk || kind == StreamKind::unix_connection) return unix_pair();
  Pipe pipe = make_pipe();
  if (kind == StreamKind::input) return {std::move(pipe.write), std::move(pipe.read)};
  return {std::move(pipe.read), std::move(pipe.write)};
}

void throw_away(int pipe, std::size_t count) {
  std::array<char, largest_piece> ignored;
  for (ssize_t taken = 0; count > 0 && (taken = read(pipe, ignored.data(), std::min(count, ignored.size()))) > 0;)
    count -= static_cast<std::size_t>(taken);
}

}  // namespace

void Outbox::add(Packet type, std::uint32_t stream, std::string_view payload) {
  bytes.append(encode(PacketHeader{type, stream, static_cast<std::uint32_t>(payload.size())})).append(payload);
}

StreamKind CarriedStream::kind_of(int fd) {
  struct stat file {};
  fstat(fd, &file);
  if (S_ISSOCK(file.st_mode))
    return has_socket_option(fd, SO_DOMAIN, AF_UNIX) ? StreamKind::unix_connection : StreamKind::connection;
  if (S_ISCHR(file.st_mode)) return StreamKind::terminal;
  return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? StreamKind::input : StreamKind::output;
}

CarriedStream::CarriedStream(Outbox& outbox, std::uint32_t id, StreamKind kind, Fd own)
    : outbox_(outbox),
      id_(id),
      kind_(kind),
      fd_(std::move(own)),
      is_sending_(kind != StreamKind::output),
      is_receiving_(kind != StreamKind::input),
      credit_(first_window(kind)),
      window_(credit_) {
  if (!fd_) return;
  set_blocking(fd_.get(), false);
  if (kind == StreamKind::connection) send_without_delay(fd_.get());
}

CarriedStream::CarriedStream(Outbox& outbox, std::uint32_t id, StreamKind kind, Fd* given)
    : CarriedStream(outbox, id, kind, Fd()) {
  std::swap(is_sending_, is_receiving_);
  std::tie(fd_, *given) = ends_for(kind);
  set_blocking(fd_.get(), false);
  if (kind == StreamKind::input) reading_end_ = duplicate(given->get());
}

CarriedStream::~CarriedStream() {
  outbox_.spare_window += window_ - first_window(kind_);
  // A connection that was cut short must not look complete.
  if (kind_ == StreamKind::connection && !has_ended_) reset_on_close(fd_.get());
}

void CarriedStream::on_packet(Packet type, std::string_view payload) {
  if (type == Packet::credit) {
    const std::size_t count = decode<std::uint32_t>(payload);
    if (kind_ != StreamKind::input) {
      credit_ = std::min(credit_ + count, largest_window);
    } else if (!reading_end_) {
      throw_away(fd_.get(), std::min(count, unread_));
      unread_ -= std::min(count, unread_);
    }
    return;
  }
  if (type == Packet::data) {
    if (!is_receiving_ || has_ended_) return;
    if ((outstanding_ += payload.size()) > window_) throw Error("it sent more than it had credit for");
    queue_.append(payload);
  } else if (type == Packet::end) {
    has_ended_ = true;
  } else {
    is_broken_ = true;
    is_sending_ = false;
    unread_ = 0;
  }
  pass_on();
}

pollfd CarriedStream::wanted() const {
  const bool can_send = kind_ == StreamKind::input ? unread_ == 0 : credit_ > 0;
  const bool reads = is_sending_ && (is_discarding_ || (can_send && !outbox_.is_full()));
  const auto events = static_cast<short>((reads ? POLLIN : 0) | (queue_.empty() ? 0 : POLLOUT));
  // A pipe whose reader has gone shows as an error.
  return {events != 0 || (kind_ == StreamKind::output && is_receiving_) ? fd_.get() : -1, events, 0};
}

// The kernel has no event for a pipe that has been read from, so it is looked at: less often, the longer it lies still.
std::optional<Duration> CarriedStream::pause() const {
  if (owed_ && (wanted().events & POLLIN) != 0) return Duration(0);
  if (!reading_end_ || unread_ == 0) return std::nullopt;
  return std::clamp(std::chrono::duration_cast<Duration>(Clock::now() - last_read_) / 4, Duration(1), Duration(50));
}

void CarriedStream::serve(short events) {
  if (kind_ == StreamKind::output && is_receiving_ && (events & POLLERR) != 0) {
    is_receiving_ = false;
    return outbox_.add(Packet::reset, id_);
  }
  if (events != 0 && !queue_.empty()) pass_on();
  if ((events != 0 || owed_) && (wanted().events & POLLIN) != 0)
    kind_ == StreamKind::input ? offer_input() : send_some();
  if (reading_end_ && unread_ > 0) credit_what_was_read();
}

void CarriedStream::send_some() {
  std::array<char, largest_piece> piece;
  const std::size_t most = is_discarding_ ? piece.size() : std::min({piece.size(), credit_, owed_.value_or(SIZE_MAX)});
  const ssize_t count = most == 0 ? 0 : read(fd_.get(), piece.data(), most);
  const bool is_empty = most == 0 || (count < 0 && errno == EAGAIN);
  if (count > 0 && !is_discarding_) {
    const auto size = static_cast<std::size_t>(count);
    outbox_.add(Packet::data, id_, {piece.data(), size});
    credit_ -= size;
    if (owed_) *owed_ -= size;
  } else if (is_empty && owed_) {
    outbox_.add(Packet::end, id_);
    owed_.reset();
    is_discarding_ = true;
  } else if (count <= 0 && !is_empty) {
    end_sending(is_broken_ || (count < 0 && kind_ != StreamKind::terminal) ? Packet::reset : Packet::end);
  }
}

// What is sent stays in the pipe until the far end has read it, so what a command leaves unread is still the caller's.
void CarriedStream::offer_input() {
  const Pipe copy = make_pipe();
  fcntl(copy.write.get(), F_SETPIPE_SZ, fcntl(fd_.get(), F_GETPIPE_SZ));
  const ssize_t count = tee(fd_.get(), copy.write.get(), input_window, SPLICE_F_NONBLOCK);
  if (count < 0 && errno == EAGAIN) return;
  if (count <= 0) return end_sending(Packet::end);
  unread_ = static_cast<std::size_t>(count);
  std::string bytes(unread_, '\0');
  if (read(copy.read.get(), bytes.data(), unread_) != count) throw system_error("cannot read the command's input");
  outbox_.add(Packet::data, id_, bytes);
  // Each round trip carries one pipeful.
  if (unread_ >= largest_piece) fcntl(fd_.get(), F_SETPIPE_SZ, input_window);
  pollfd state{fd_.get(), 0, 0};
  if (poll(&state, 1, 0) > 0 && bytes_waiting(fd_.get()) == unread_) end_sending(Packet::end);
}

void CarriedStream::end_sending(Packet how) {
  outbox_.add(how, id_);
  is_sending_ = false;
  owed_.reset();
  if (how != Packet::reset && kind_ != StreamKind::terminal) return;
  is_receiving_ = false;
  queue_.clear();
}

void CarriedStream::pass_on() {
  if (!is_receiving_) return;
  const std::string_view waiting = std::string_view(queue_).substr(queue_start_);
  const ssize_t count = waiting.empty() ? 0 : write(fd_.get(), waiting.data(), waiting.size());
  if (count < 0 && errno != EAGAIN) {
    // A program that has gone without reading may still have sent something, and the reset then follows that.
    is_broken_ = true;
    is_receiving_ = false;
    queue_.clear();
    if (!is_sending_) outbox_.add(Packet::reset, id_);
    return;
  }
  const auto written = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  if ((queue_start_ += written) * 2 >= queue_.size()) queue_.erase(0, std::exchange(queue_start_, 0));
  if (reading_end_) {
    unread_ += written;
    last_read_ = Clock::now();
  } else {
    give_credit(written);
  }
  if (!queue_.empty() || (!has_ended_ && !is_broken_)) return;
  is_receiving_ = false;
  if (kind_ == StreamKind::terminal) is_sending_ = false;
  if (has_ended_) shutdown(fd_.get(), SHUT_WR);
  if (reading_end_) fd_.reset();
}

// A window grows while its reader keeps up, so that a long round trip does not bound the speed.
void CarriedStream::give_credit(std::size_t passed_on) {
  since_growth_ += passed_on;
  if ((uncredited_ += passed_on) < window_ / 4) return;
  const std::size_t growth = queue_.empty() && since_growth_ >= window_
                                 ? std::min({3 * window_, largest_window - window_, outbox_.spare_window})
                                 : 0;
  if (growth > 0) since_growth_ = 0;
  outbox_.spare_window -= growth;
  window_ += growth;
  outstanding_ -= uncredited_;
  outbox_.add(Packet::credit, id_, encode(static_cast<std::uint32_t>(std::exchange(uncredited_, 0) + growth)));
}

void CarriedStream::credit_what_was_read() {
  const std::size_t count = unread_ - std::min(unread_, bytes_waiting(reading_end_.get()));
  if (count == 0) return;
  unread_ -= count;
  outstanding_ -= count;
  last_read_ = Clock::now();
  outbox_.add(Packet::credit, id_, encode(static_cast<std::uint32_t>(count)));
}

void CarriedStream::finish() {
  if (!reading_end_) {
    // A pty cannot say how much is waiting, so it gets a fixed allowance.
    if (is_sending_ && !is_discarding_)
      owed_ = kind_ == StreamKind::terminal ? 2 * largest_piece : bytes_waiting(fd_.get());
    return;
  }
  credit_what_was_read();
  outbox_.add(Packet::reset, id_);
  // What goes back to the caller must not also reach something that the command left running.
  fd_.reset();
  throw_away(reading_end_.get(), std::exchange(unread_, 0));
  is_receiving_ = false;
}

}  // namespace keepup::wire
