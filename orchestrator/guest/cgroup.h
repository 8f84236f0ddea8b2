#pragma once

#include "wire/guest_messages.h"

// The sandbox's own cgroup, version 1 or 2, which knows better than the engine what was applied.
namespace keepup::guest {

void read_limits(wire::Ready& ready);

// How often each limit has bitten so far.
struct LimitHits {
  std::int64_t memory = 0;
  std::int64_t pids = 0;
};

LimitHits read_limit_hits();

}  // namespace keepup::guest
