#pragma once

#include "base/units.h"

namespace keepup {

// Finds a time for background work that takes no processor from a running command.
class QuietMoment {
 public:
  QuietMoment();

  // True if a processor was mostly idle since the last look, and from two seconds on whatever the load.
  bool has_come();

 private:
  Clock::time_point began_ = Clock::now();
  Clock::time_point looked_ = began_;
  Duration idle_;
};

}  // namespace keepup
