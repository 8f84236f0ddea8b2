#pragma once

#include <atomic>
#include <functional>
#include <optional>

#include "base/fd.h"
#include "broker/allowance.h"

namespace keepup {

// What all of a sandbox's connections share.
class Wiring {
 public:
  explicit Wiring(std::int64_t egress_limit) : limit_(egress_limit) {}

  // How many of `wanted` bytes may still be sent; they are counted as sent.
  std::size_t take_egress(std::size_t wanted);
  bool egress_spent() const { return limit_ > 0 && sent_ >= limit_; }
  // False if the sandbox stops first.
  bool wait_for(int fd, short events, int timeout_ms = -1) const;
  bool is_stopped() const { return wait_readable(stopped.fd(), {}); }

  Event closing;  // the sandbox is over: pass on what it has already sent, then end
  Event stopped;
  // HTTP requests are held in the daemon's memory, which no limit of the sandbox covers. More than this must wait.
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
};

struct RelayChecks {
  // Sees what the sandbox sends before any of it is passed on, until it gives a verdict.
  std::function<std::optional<bool>(std::string_view)> opening;
  // Asked ten times a second.
  std::function<bool()> still_allowed;
};

// Copies both ways until both are done, passing on a half-close. Any failure resets both connections.
Traffic relay(int inside, int outside, Wiring& wiring, const RelayChecks& checks);

}  // namespace keepup
