// Remembers what the search for the user's tools read from the disk, so that its result is kept until that changes.
#pragma once

#include <map>

#include "base/files.h"

namespace keepup {

// What cannot be looked at counts as absent. That is safe for deciding what a sandbox is given, but would leave a file
// exposed if it decided what is protected.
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
