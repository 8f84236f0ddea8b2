// Opens a tree's files by their keys, and never through a symlink: a sandbox could leave one that leads anywhere.
// A sandbox can also close a file or folder to its owner, with `chmod 0`, to hide what it did there. Such a folder is
// opened up for as long as this object lasts. Thread-safe.
#pragma once

#include <sys/stat.h>

#include <mutex>

#include "base/fd.h"
#include "tree/file_state.h"

namespace keepup {

// Where each of a tree's top keys is on the disk, as a real path.
using TreeRoots = std::map<std::string, std::string>;

class TreeAccess {
 public:
  explicit TreeAccess(TreeRoots roots) : roots_(std::move(roots)) {}
  TreeAccess(const TreeAccess&) = delete;
  TreeAccess& operator=(const TreeAccess&) = delete;
  // Gives each folder the mode that it had, or was set to have.
  ~TreeAccess();

  const TreeRoots& roots() const { return roots_; }
  // Empty for a key that is under none of the roots.
  std::string path_of(const std::string& key) const;

  // These three give nothing, and set errno, when they fail. A folder's descriptor is an O_PATH one.
  Fd open_folder(const std::string& key, mode_t needed = S_IRUSR | S_IXUSR);
  // For reading a regular file. `folder` is its parent, opened.
  Fd open_file(const Fd& folder, const std::string& key) const;
  Fd open_file(const std::string& key);

  // These throw when they cannot tell.
  FileState state_of(const Fd& folder, const std::string& key);
  FileState state_of(const std::string& key);

  // Takes effect on destruction, so that the folder can be filled first.
  void set_folder_mode(const std::string& key, const FileState& folder);

 private:
  Fd open_parent(const std::string& key);

  const TreeRoots roots_;
  std::mutex mutex_;
  std::map<std::string, FileState> final_modes_;
};

}  // namespace keepup
