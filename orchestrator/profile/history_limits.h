// Reads how much history is kept, from `history:` in the system's and the user's config.yaml. No file of the project
// has a say, so `keepup undo` works whatever a run has done to those.
#pragma once

#include "base/units.h"
#include "profile/source.h"

namespace keepup {

// Zero is no limit.
struct HistoryLimits {
  std::int64_t keep_ms = Duration(std::chrono::days(7)).count();
  std::int64_t max_size = std::int64_t{5} << 30U;
  std::int64_t max_file = std::int64_t{100} << 20U;

  // Takes the keys that this `history:` has.
  void read(const yaml::Node& node);
  auto fields() { return std::tie(keep_ms, max_size, max_file); }
  bool operator==(const HistoryLimits&) const = default;
};

HistoryLimits load_history_limits(const Caller& caller);

}  // namespace keepup
