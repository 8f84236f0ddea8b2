// Copies files and folders by their descriptors, so that no symlink is followed, whatever changes meanwhile. A copy has
// the mode and time of its original, and for root its owner, but no setuid or setgid bit.
#pragma once

#include <functional>

#include "base/fd.h"
#include "base/files.h"

namespace keepup {

constexpr int deepest_copy = 200;

// Shares the data where the filesystem can. `to` has to be empty.
void copy_content(int from, int to);

// An entry of an open folder, or a path from AT_FDCWD.
struct FolderEntry {
  int folder = -1;
  std::string name;
};

// For reading. Throws for what is not a folder, and for a symlink to one.
Fd open_real_folder(const FolderEntry& entry);
// For a regular file or a symlink. Any other kind, and one that has gone, is passed over.
void copy_leaf(const FolderEntry& from, const FileInfo& info, const FolderEntry& to);
void copy_attributes(const FileInfo& info, int to);

// Says whether to copy an entry, by its path from the top, which is itself "". It may change the mode to be given.
using CopyFilter = std::function<bool(const std::string& path, FileInfo& info)>;
// A folder may exist already.
void copy_tree(const FolderEntry& from, const FolderEntry& to, const CopyFilter& takes = {});

}  // namespace keepup
