// Finds a time for background work, such as starting a spare, that takes no processor from a running command.
#pragma once

#include "base/units.h"

namespace keepup {

class IdleDetector {
 public:
  IdleDetector();

  // True if a processor was mostly idle since the last look, and always once this detector is ten seconds old.
  bool is_idle();

 private:
  Clock::time_point began_ = Clock::now();
  Clock::time_point looked_ = began_;
  Duration idle_;
};

}  // namespace keepup
