#include "network/relay.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/sockets.h"
#include "base/units.h"

namespace keepup {
namespace {

constexpr Duration check_interval(100);

// One direction. Bytes pass through a pipe, so that they are never copied into the daemon.
class Flow {
 public:
  Flow(int from, int to, std::int64_t& count, RelayContext* metered)
      : from_(from), to_(to), count_(count), metered_(metered) {}

  bool done() const { return ended_ && queued_ == 0; }
  bool over_egress() const { return over_egress_; }
  pollfd wait() const {
    return done() ? pollfd{-1, 0, 0} : queued_ > 0 ? pollfd{to_, POLLOUT, 0} : pollfd{from_, POLLIN, 0};
  }

  // False on failure.
  bool move() {
    if (queued_ == 0 && !over_egress_ && !fill()) return false;
    if (queued_ > 0) {
      const ssize_t sent = splice(pipe_.read.get(), nullptr, to_, nullptr, queued_, SPLICE_F_NONBLOCK);
      if (sent < 0) return errno == EAGAIN;
      queued_ -= static_cast<std::size_t>(sent);
      count_ += sent;
    }
    if (done()) shutdown(to_, SHUT_WR);
    return !over_egress_ || queued_ > 0;
  }

 private:
  bool fill() {
    constexpr std::size_t usual_pipe = std::size_t{64} << 10U;
    constexpr int large_pipe = 1 << 20;
    if (!pipe_.read) pipe_ = make_pipe();
    const ssize_t taken = splice(from_, nullptr, pipe_.write.get(), nullptr, large_pipe, SPLICE_F_NONBLOCK);
    if (taken < 0) return errno == EAGAIN;
    const auto size = static_cast<std::size_t>(taken);
    if (size >= usual_pipe && !std::exchange(enlarged_, true)) fcntl(pipe_.write.get(), F_SETPIPE_SZ, large_pipe);
    ended_ = size == 0;
    queued_ = metered_ != nullptr ? metered_->take_egress(size) : size;
    over_egress_ = queued_ < size;
    return true;
  }

  int from_;
  int to_;
  std::int64_t& count_;
  RelayContext* metered_;
  Pipe pipe_;
  std::size_t queued_ = 0;
  bool ended_ = false;
  bool enlarged_ = false;
  bool over_egress_ = false;
};

class Relay {
 public:
  Relay(int inside, int outside, RelayContext& context, const RelayChecks& checks)
      : inside_(inside),
        outside_(outside),
        context_(context),
        checks_(checks),
        inspecting_(static_cast<bool>(checks.opening)) {}

  Traffic run() {
    for (const int socket : {inside_, outside_}) {
      set_blocking(socket, false);
      send_without_delay(socket);
    }
    // The way inside is loopback, where nothing is lost. The pacing of BBR, a common default, would only slow it.
    constexpr std::string_view unpaced = "reno";
    setsockopt(inside_, IPPROTO_TCP, TCP_CONGESTION, unpaced.data(), unpaced.size());
    if (!copy()) {
      reset_on_close(inside_);
      reset_on_close(outside_);
    }
    traffic_.over_egress = traffic_.over_egress || out_.over_egress();
    return traffic_;
  }

 private:
  bool copy() {
    bool closing = false;
    bool receiving = true;
    auto next_check = Clock::now() + check_interval;
    while (!out_.done() || (receiving && !in_.done() && !closing)) {
      std::array<pollfd, 3> waiting{out_.wait(),
                                    receiving ? in_.wait() : pollfd{-1, 0, 0},
                                    {(closing ? context_.stopped : context_.closing).fd(), POLLIN, 0}};
      poll(waiting.data(), waiting.size(), checks_.still_allowed ? static_cast<int>(check_interval.count()) : -1);
      if (waiting[2].revents != 0 && std::exchange(closing, true)) return false;
      if (checks_.still_allowed && Clock::now() >= next_check) {
        if (!checks_.still_allowed()) return false;
        next_check = Clock::now() + check_interval;
      }
      if (waiting[0].revents != 0 && !(inspecting_ ? inspect_opening() : out_.move())) return false;
      if (waiting[1].revents == 0 || in_.move()) continue;
      // A client that has gone without reading may still have sent something that is owed to the server.
      if (errno != EPIPE) return false;
      receiving = false;
    }
    return true;
  }

  bool inspect_opening() {
    std::array<char, 4096> buffer;
    const ssize_t count = recv(inside_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0) return errno == EAGAIN;
    opening_.append(buffer.data(), static_cast<std::size_t>(count));
    const std::optional<bool> verdict = count > 0 ? checks_.opening(opening_) : opening_.size() <= 1;
    if (!verdict || !*verdict) return !verdict;
    inspecting_ = false;
    const std::size_t allowed = context_.take_egress(opening_.size());
    traffic_.over_egress = allowed < opening_.size();
    for (std::string_view rest(opening_.data(), allowed); !rest.empty();) {
      const ssize_t sent = send(outside_, rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent < 0 && (errno != EAGAIN || !context_.wait_for(outside_, POLLOUT))) return false;
      rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
    }
    traffic_.sent += static_cast<std::int64_t>(allowed);
    opening_ = std::string();
    return !traffic_.over_egress;
  }

  int inside_;
  int outside_;
  RelayContext& context_;
  const RelayChecks& checks_;
  bool inspecting_;
  std::string opening_;
  Traffic traffic_;
  Flow out_{inside_, outside_, traffic_.sent, &context_};
  Flow in_{outside_, inside_, traffic_.received, nullptr};
};

}  // namespace

Traffic relay(int inside, int outside, RelayContext& context, const RelayChecks& checks) {
  return Relay(inside, outside, context, checks).run();
}

}  // namespace keepup
