// Keeps the guest from blocking for long in a system call.
#pragma once

#include <chrono>

namespace keepup::guest {

// While it lives, a signal interrupts any blocking call once in each period, which is less than a second.
class Alarm {
 public:
  explicit Alarm(std::chrono::microseconds period);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();
};

}  // namespace keepup::guest
