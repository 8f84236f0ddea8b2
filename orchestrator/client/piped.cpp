#include "client/piped.h"

#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "base/units.h"
#include "client/connect.h"

namespace keepup {
namespace {

constexpr int killed_status = exit_status::signal_base + SIGKILL;

class PipedRun {
 public:
  PipedRun(wire::Launch launch, const StreamCallbacks& callbacks)
      : callbacks_(callbacks), link_(connect_for(launch)), unsent_(callbacks.input) {
    Pipe input = make_pipe();
    std::array<Pipe, 2> outputs{make_pipe(), make_pipe()};
    link_->send(std::move(launch), {input.read.get(), outputs[0].write.get(), outputs[1].write.get()});
    set_blocking(input.write.get(), false);
    if (!unsent_.empty()) input_ = std::move(input.write);
    outputs_ = {std::move(outputs[0].read), std::move(outputs[1].read)};
  }

  wire::Finished finish() {
    try {
      while (!finished_) step();
    } catch (const Error&) {
      if (!cancelled_) throw;
      return {.status = killed_status, .outcome = wire::Outcome::caller_left};
    }
    drain();
    if (const wire::ChangeCounts& changes = finished_->changes; !changes.empty() && !changes.stage.empty()) {
      finished_->notes.push_back(cat("the changes are in a stage until 'keepup apply ", changes.stage,
                                     "'; only later commands of the same named sandbox see them"));
    }
    if (!over_limit()) return *finished_;
    finished_->notes.push_back(
        cat("the output limit of ", format_size(limit_), " was reached and the command was killed"));
    return {killed_status, finished_->notes, finished_->run, wire::Outcome::output_limit, finished_->changes};
  }

 private:
  bool over_limit() const { return limit_ > 0 && total_ > limit_; }

  void step() {
    // Output is not read until wire::Running arrives, since that message brings the output limit.
    std::vector<pollfd> waiting{{running_ ? outputs_[0].get() : -1, POLLIN, 0},
                                {running_ ? outputs_[1].get() : -1, POLLIN, 0},
                                {input_.get(), POLLOUT, 0},
                                {link_->fd(), POLLIN, 0}};
    if (!cancelled_) waiting.insert(waiting.end(), callbacks_.cancel_when.begin(), callbacks_.cancel_when.end());
    if (poll(waiting.data(), waiting.size(), -1) <= 0) return;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (waiting[i].revents != 0) carry(i);
    }
    if (waiting[2].revents != 0) feed();
    if (waiting[3].revents != 0) receive();
    if (std::any_of(waiting.begin() + 4, waiting.end(), [](const pollfd& one) { return one.revents != 0; })) cancel();
  }

  // Closing only the sending half tells the daemon that the caller has left, and its last message can still be read.
  void cancel() {
    cancelled_ = true;
    shutdown(link_->fd(), SHUT_WR);
  }

  void feed() {
    const ssize_t count = write(input_.get(), unsent_.data(), unsent_.size());
    if (count > 0) unsent_.remove_prefix(static_cast<std::size_t>(count));
    if (unsent_.empty() || (count < 0 && errno != EAGAIN)) input_.reset();
  }

  ssize_t carry(std::size_t index) {
    std::array<char, 65536> buffer;
    const ssize_t count = TEMP_FAILURE_RETRY(read(outputs_.at(index).get(), buffer.data(), buffer.size()));
    if (count <= 0) outputs_.at(index).reset();
    if (count <= 0 || over_limit()) return count;
    const std::int64_t shown = limit_ > 0 ? std::min<std::int64_t>(count, limit_ - total_) : count;
    total_ += count;
    if (!callbacks_.on_output(static_cast<int>(index) + 1, {buffer.data(), static_cast<std::size_t>(shown)})) cancel();
    if (over_limit()) link_->send(wire::OutputExceeded{});
    return count;
  }

  // Takes what is already in the pipes, and leaves them to whatever the command left running.
  void drain() {
    std::vector<Fd> still_open;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      for (auto left = static_cast<ssize_t>(bytes_waiting(outputs_.at(i).get()));
           left > 0 && outputs_.at(i) && wait_readable(outputs_.at(i).get(), {});)
        left -= carry(i);
      if (outputs_.at(i)) still_open.push_back(std::move(outputs_.at(i)));
    }
    if (!still_open.empty()) link_->send(wire::Discard{}, numbers_of(still_open));
  }

  void receive() {
    const wire::ToClient message = next_from_daemon(*link_).message;
    if (const auto* notice = std::get_if<wire::Notice>(&message); notice != nullptr && !notice->progress)
      callbacks_.on_notice(notice->text);
    if (const auto* request = std::get_if<wire::Requested>(&message)) callbacks_.on_request(request->event);
    if (const auto* finished = std::get_if<wire::Finished>(&message)) finished_ = *finished;
    if (const auto* running = std::get_if<wire::Running>(&message)) {
      running_ = true;
      limit_ = running->output_limit;
    }
  }

  const StreamCallbacks& callbacks_;
  std::unique_ptr<wire::DaemonLink> link_;
  std::string_view unsent_;
  Fd input_;
  std::array<Fd, 2> outputs_;
  bool running_ = false;
  bool cancelled_ = false;
  std::int64_t limit_ = 0;
  std::int64_t total_ = 0;
  std::optional<wire::Finished> finished_;
};

}  // namespace

wire::Finished run_piped(wire::Launch launch, const StreamCallbacks& callbacks) {
  return PipedRun(std::move(launch), callbacks).finish();
}

}  // namespace keepup
