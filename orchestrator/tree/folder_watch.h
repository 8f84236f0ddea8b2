// Learns from inotify which paths of a tree may have changed, so that the rest need no look.
#pragma once

#include <map>
#include <unordered_map>

#include "base/fd.h"

namespace keepup {

class FolderWatch {
 public:
  struct Hint {
    bool was_written = false;  // so its content may differ even if its times do not
    bool is_new_folder = false;
  };
  using Hints = std::map<std::string, Hint>;  // by key

  // Watches a folder's entries. Call it before reading them.
  void add(const Fd& folder, const std::string& key);
  // Reads the events that are waiting. True if there were any.
  bool collect();
  // The paths that events have named since the last call.
  Hints take_hints();
  // True when the hints may lack something, so that the whole tree has to be read: at first, after the kernel's queue
  // overflowed, where watches ran out, and on a network filesystem.
  bool may_miss_changes() const { return is_behind_ || is_blind_; }
  // Call it before reading the whole tree.
  void start_afresh();

 private:
  Fd events_;
  std::unordered_map<int, std::string> folders_;  // by watch descriptor
  Hints hints_;
  bool is_behind_ = true;
  bool is_blind_ = false;
};

}  // namespace keepup
