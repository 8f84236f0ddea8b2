// Learns from the times of a project's runs how many come in one burst, which is how many spares it takes to serve
// them.
#pragma once

#include <deque>

#include "base/units.h"

namespace keepup {

class Demand {
 public:
  // A run that asks for a container this soon after the last one got its own is part of the same burst.
  static constexpr Duration longest_gap{200};
  static constexpr Duration memory = std::chrono::minutes(2);

  void note_request(Clock::time_point now);
  // The time spent waiting for a container is no gap.
  void note_served(Clock::time_point now) { burst_ends_ = now + longest_gap; }

  // When the present burst is over, unless another run comes.
  Clock::time_point burst_ends() const { return burst_ends_; }
  // The size of the largest burst within `memory`; 0 if there was none.
  std::size_t largest_burst(Clock::time_point now) const;

 private:
  struct Burst {
    std::size_t runs = 0;
    Clock::time_point last_run;
  };

  std::deque<Burst> bursts_;  // oldest first
  Clock::time_point burst_ends_;
};

// How many spares the machine can afford, given the text of /proc/meminfo. At least one.
std::size_t spares_within_memory(const std::string& meminfo);

}  // namespace keepup
