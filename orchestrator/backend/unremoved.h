// Lists what this daemon has made and may have failed to remove, for `Backend::remove_leftovers` to try again.
#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "base/text.h"

namespace keepup {

// Each list goes by the key of an engine or a cluster. Thread-safe.
class Unremoved {
 public:
  static void add(const std::string& key, const std::string& name) {
    const std::lock_guard lock(mutex);
    names[key].push_back(name);
  }
  static Strings take(const std::string& key) {
    const std::lock_guard lock(mutex);
    return std::exchange(names[key], {});
  }
  static bool any(const std::string& key) {
    const std::lock_guard lock(mutex);
    return !names[key].empty();
  }

 private:
  static inline std::mutex mutex;
  static inline std::map<std::string, Strings> names;
};

}  // namespace keepup
