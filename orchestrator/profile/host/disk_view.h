#pragma once

#include <map>

#include "base/files.h"

namespace keepup {

// Looks at the disk and remembers what it saw, so that what was worked out from it can be kept until that changes.
// What cannot be looked at counts as absent, so this is only for deciding what a sandbox is given.
class DiskView {
 public:
  // What lstat says; a mode of 0 for nothing.
  const FileInfo& info(const std::string& path);
  // From now on, a change to the file's content or the folder's list of names counts, and not only its replacement.
  void watch(const std::string& path);
  // Nothing beneath the folder is remembered from now on, but for what is watched: it would be too much to check.
  void settle(const std::string& folder) { settled_.insert(folder); }

  Strings list(const std::string& folder);
  std::string read(const std::string& file);

  struct Route {
    std::string real;                          // empty if the path leads nowhere
    std::map<std::string, std::string> links;  // each symlink on the way, and its text
  };
  Route follow(const std::string& path);

  // Call after the last look.
  void finish() { seen_.clear(); }
  bool is_current() const;

 private:
  struct Stamp {
    FileInfo info;
    bool watched = false;
  };

  std::map<std::string, FileInfo> seen_;
  std::map<std::string, Stamp> stamps_;
  std::set<std::string> settled_;
  bool saw_a_fresh_change_ = false;
};

}  // namespace keepup
