// Reads which files and submodules a repository's index tracks.
#pragma once

#include "git/layout.h"

namespace keepup {

using GitIndex = std::map<std::string, std::string>;  // each path, and the id of its content

// The tracked files at or beneath `paths`, by absolute path. The last of `paths` may end in `*`.
// This and `gitlinks` give nothing on a machine without git, and throw when git cannot read the index.
GitIndex tracked_files(const std::string& work_tree, const GitLayout& layout, const Strings& paths);

// Where the index says that submodules are, whether or not they are checked out.
Strings gitlinks(const std::string& work_tree, const std::string& git_folder);

}  // namespace keepup
