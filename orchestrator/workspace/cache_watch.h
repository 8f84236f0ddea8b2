// Keeps a sandbox from filling the disk through the project's cache, or its private directories.
#pragma once

#include <functional>
#include <thread>

#include "base/fd.h"
#include "base/units.h"

namespace keepup {

// Holds such a folder to `limits.cache`. Measuring a large cache is slow, so between measurements all growth of the
// disk counts as the cache's, and it is measured again as soon as that estimate is over the limit.
class CacheWatch {
 public:
  // `on_excess` is called at most once, from another thread, with the cause. It has to end the sandbox.
  CacheWatch(std::string folder, std::string name, std::int64_t limit,
             std::function<void(const std::string&)> on_excess);
  CacheWatch(const CacheWatch&) = delete;
  CacheWatch& operator=(const CacheWatch&) = delete;
  ~CacheWatch() { stop(); }

  // Call once the sandbox has ended. Empties a folder that is too large, and then gives the cause.
  std::string finish();

 private:
  void stop();
  // Sets `excess_` when the cache is too large.
  void look(bool must_measure);
  std::string size_file() const;
  void record(std::string size) const;

  std::string folder_;
  std::string name_;  // for messages
  std::int64_t limit_;
  std::int64_t at_start_ = 0;
  std::int64_t estimate_ = 0;
  std::int64_t free_ = 0;
  Clock::time_point next_measurement_;
  std::string excess_;
  Event stopping_;
  std::thread thread_;
};

}  // namespace keepup
