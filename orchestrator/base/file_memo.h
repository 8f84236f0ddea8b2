// Keeps a value that is slow to compute for as long as the files that it came from are unchanged. Thread-safe.
#pragma once

#include <cerrno>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/files.h"

namespace keepup {

template <class Value>
class FileMemo {
 public:
  template <class Compute>
  Value get(const std::string& key, const Strings& files, Compute compute) {
    std::vector<FileInfo> stamps;
    for (const std::string& file : files) {
      const auto real = best_effort::real_path(file);
      // What cannot be looked at may have changed.
      if (!real && errno != ENOENT && errno != ENOTDIR) return compute();
      stamps.push_back(best_effort::file_info(real.value_or(file)).value_or(FileInfo{}));
    }
    {
      const std::lock_guard lock(mutex_);
      const auto found = kept_.find(key);
      if (found != kept_.end() && found->second.first == stamps) return found->second.second;
    }
    Value value = compute();
    const std::lock_guard lock(mutex_);
    if (kept_.size() > most_kept) kept_.clear();
    kept_[key] = {std::move(stamps), value};
    return value;
  }

 private:
  static constexpr std::size_t most_kept = 1024;
  std::mutex mutex_;
  std::map<std::string, std::pair<std::vector<FileInfo>, Value>> kept_;
};

}  // namespace keepup
