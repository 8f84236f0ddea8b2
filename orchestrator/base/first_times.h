// Remembers subjects, so that something such as a warning is said only once for each. Thread-safe.
#pragma once

#include <mutex>
#include <set>
#include <string>

namespace keepup {

class FirstTimes {
 public:
  // True the first time that it is called with `subject`.
  bool is_first(const std::string& subject) {
    const std::lock_guard lock(mutex_);
    return seen_.insert(subject).second;
  }

 private:
  std::mutex mutex_;
  std::set<std::string> seen_;
};

}  // namespace keepup
