// Makes the paths of a tree become given states. A file appears whole or not at all, and no symlink is followed.
#pragma once

#include <functional>

#include "tree/tree_access.h"

namespace keepup {

// Where the content of the files to be written comes from.
struct ContentSource {
  // Writes a regular file's content to `file`.
  std::function<void(const std::string& key, const FileState& state, int file)> fill;
  std::function<std::string(const std::string& key, const FileState& state)> link_target;
  // A file to make a hard link to, in place of filling one; else empty.
  std::function<std::string(const FileState& state)> linkable = [](const FileState& /*state*/) { return ""; };
};

// The name that a file has until it is complete. One may be left in a folder when the daemon is killed.
constexpr const char* partial_file_name = ".keepup-partial";

// Takes each path from `before`, which must be how it is now, to `after`, whose stamp is then set to the new file's.
// Throws at the first that fails, or that is no longer as `before` says.
void write_changes(TreeAccess& tree, FileChanges& changes, const ContentSource& source);

}  // namespace keepup
