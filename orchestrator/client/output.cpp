#include "client/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "client/pipe_sizes.h"

namespace keepup {

Fd Output::add_pipe(int destination) {
  Pipe pipe = make_pipe();
  // The command may be another user, and `> /dev/stdout` opens the pipe again.
  fchmod(pipe.write.get(), 0666);
  struct stat target {};
  streams_.push_back(
      {std::move(pipe.read), destination, false, fstat(destination, &target) == 0 && S_ISFIFO(target.st_mode)});
  return std::move(pipe.write);
}

void Output::add_terminal(Fd master, int destination) {
  terminal_ = duplicate(master.get());
  streams_.push_back({std::move(master), destination, true});
}

void Output::start(std::int64_t limit, std::function<void()> on_limit) {
  limit_ = limit;
  on_limit_ = std::move(on_limit);
  for (Stream& stream : streams_) stream.thread = std::thread([this, &stream] { carry(stream); });
}

void Output::carry(Stream& stream) {
  // A pipe whose reader has gone shows as an error, and closing ours then gives the command its SIGPIPE.
  std::array<pollfd, 3> waiting{{{stream.source.get(), POLLIN, 0},
                                 {finishing_.fd(), POLLIN, 0},
                                 {stream.can_splice ? stream.destination : -1, 0, 0}}};
  while (poll(waiting.data(), waiting.size(), -1) <= 0 || waiting[1].revents == 0) {
    if (waiting[2].revents != 0 || (waiting[0].revents != 0 && move(stream, large_pipe) == 0))
      return stream.source.reset();
  }
  // Something left running may write for ever, so only what is already waiting is passed on. A pty cannot say how much
  // is waiting, so it gets a fixed allowance.
  std::size_t owed = stream.is_terminal ? 2 * usual_pipe : bytes_waiting(stream.source.get());
  while (owed > 0 && wait_readable(stream.source.get(), {})) {
    const std::size_t moved = move(stream, owed);
    if (moved == 0) return stream.source.reset();
    owed -= moved;
  }
  if (poll(waiting.data(), 1, 0) > 0 && (waiting[0].revents & POLLHUP) != 0) stream.source.reset();
}

std::size_t Output::move(Stream& stream, std::size_t most) {
  if (limit_ > 0) {
    const auto wanted = static_cast<std::int64_t>(std::min({most, bytes_waiting(stream.source.get()), usual_pipe}));
    const std::int64_t room = limit_ - total_.fetch_add(wanted);
    if (wanted > room && !over_limit_.exchange(true)) on_limit_();
    most = static_cast<std::size_t>(std::clamp<std::int64_t>(room, 0, wanted));
    if (most == 0) return 0;
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !paused_; });
  ++writing_;
  lock.unlock();
  const std::size_t moved = copy(stream, most);
  stream.carried += moved;
  // A heavy stream is worth larger pipes, on which the three processes have to take turns less often.
  if (stream.carried >= large_pipe && stream.carried - moved < large_pipe) {
    for (const int pipe : {stream.source.get(), stream.destination}) fcntl(pipe, F_SETPIPE_SZ, large_pipe);
  }
  lock.lock();
  --writing_;
  if (paused_) changed_.notify_all();
  lock.unlock();
  // Waking for each of a fast writer's small writes costs it more than the writes do, so they are left to pile up.
  if (stream.can_splice && stream.carried >= large_pipe && moved < large_pipe / 2) usleep(100);
  return moved;
}

std::size_t Output::copy(Stream& stream, std::size_t most) {
  // Each spliced write takes one of a pipe's 16 slots, so a few lines would block a caller that reads only at the end.
  if (stream.can_splice && stream.carried >= usual_pipe) {
    const ssize_t moved = splice(stream.source.get(), nullptr, stream.destination, nullptr, most, 0);
    if (moved >= 0 || errno == EPIPE) return static_cast<std::size_t>(std::max<ssize_t>(moved, 0));
  }
  std::array<char, usual_pipe> buffer;
  ssize_t count = read(stream.source.get(), buffer.data(), std::min(most, buffer.size()));
  while (count < 0 && errno == EAGAIN && wait_readable(stream.source.get(), std::chrono::seconds(1))) {
    count = read(stream.source.get(), buffer.data(), std::min(most, buffer.size()));
  }
  if (count <= 0) return 0;
  if (stream.is_terminal) {
    const std::lock_guard lock(mutex_);
    stream.screen.watch({buffer.data(), static_cast<std::size_t>(count)});
  }
  if (write_all(stream.destination, {buffer.data(), static_cast<std::size_t>(count)}))
    return static_cast<std::size_t>(count);
  if (errno != EPIPE && errno != ECONNRESET && !stream.is_terminal) write_error_ = errno;
  return 0;
}

void Output::pause() {
  std::unique_lock lock(mutex_);
  paused_ = true;
  changed_.wait_for(lock, std::chrono::milliseconds(500), [&] { return writing_ == 0; });
}

void Output::pause_when_shown() {
  for (int tries = 200; tries > 0 && terminal_ && wait_readable(terminal_.get(), {}); --tries) usleep(1000);
  pause();
}

void Output::restore_screen() {
  for (Stream& stream : streams_) write_all(stream.destination, std::exchange(stream.screen, {}).undoing());
}

ScreenModes Output::screen_modes() const {
  const std::lock_guard lock(mutex_);
  const auto terminal = std::ranges::find(streams_, true, &Stream::is_terminal);
  return terminal == streams_.end() ? ScreenModes() : terminal->screen;
}

void Output::resume() {
  const std::lock_guard lock(mutex_);
  paused_ = false;
  changed_.notify_all();
}

std::vector<Fd> Output::finish() {
  resume();
  finishing_.set();
  std::vector<Fd> open;
  for (Stream& stream : streams_) {
    if (stream.thread.joinable()) stream.thread.join();
    if (stream.source) open.push_back(std::move(stream.source));
  }
  return open;
}

}  // namespace keepup
