// Holds what all of one sandbox's connections share: its egress limit, its share of the daemon's memory, and the news
// of its end.
#pragma once

#include <atomic>
#include <string>

#include "base/fd.h"
#include "network/allowance.h"

namespace keepup {

class RelayContext {
 public:
  explicit RelayContext(std::int64_t egress_limit) : limit_(egress_limit) {}

  // How many of `wanted` bytes may still be sent; they are counted as sent.
  std::size_t take_egress(std::size_t wanted);
  // For bytes that were taken and then never came from the sandbox.
  void return_egress(std::size_t unsent) { sent_ -= static_cast<std::int64_t>(unsent); }
  bool egress_spent() const { return limit_ > 0 && sent_ >= limit_; }
  // False if the sandbox stops first.
  bool wait_for(int fd, short events, int timeout_ms = -1) const;
  bool is_stopped() const { return wait_readable(stopped.fd(), {}); }

  Event closing;  // the sandbox is over: pass on what it has already sent, then end
  Event stopped;
  // What the HTTP proxy holds is in the daemon's memory, which no limit of the sandbox covers. Requests wait once they
  // hold this much, so that they cannot exhaust it.
  Allowance body_bytes{std::size_t{64} << 20U};
  Allowance requests{256};

 private:
  std::int64_t limit_;
  std::atomic<std::int64_t> sent_ = 0;
};

struct Traffic {
  std::int64_t sent = 0;
  std::int64_t received = 0;
  bool over_egress = false;
  std::string address;  // of the server, or the proxy
  std::string failure;  // why an allowed connection could not be made, or did not last
};

}  // namespace keepup
