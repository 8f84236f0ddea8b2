// Says to any process which requests a command is waiting on right now. Each has a byte of one file, which its waiter
// locks. The kernel drops the lock however the waiter ends.
#pragma once

#include <string>

#include "base/fd.h"

namespace keepup {

// Marks a request as held for as long as this lasts.
class Awaited {
 public:
  Awaited(const std::string& state_folder, const std::string& short_id);

 private:
  Fd file_;
};

class HeldRequests {
 public:
  explicit HeldRequests(const std::string& state_folder);
  bool contains(const std::string& short_id) const;

 private:
  Fd file_;
};

}  // namespace keepup
