// Merges three ways, with libgit2: takes into `ours` what changed from `base` to `theirs`.
#pragma once

#include <optional>

#include "base/text.h"

namespace keepup {

struct MergeSides {
  std::string base;
  std::string ours;
  std::string theirs;
};

// Nothing on a conflict, or for binary content.
std::optional<std::string> merge_text(const MergeSides& sides);

// Git rewrites its index even for `git status`, to note the times of files. True when two differ in no more than that.
bool same_git_entries(const std::string& one, const std::string& other);
// The names of the objects that an index needs in its own repository. None if libgit2 cannot read it.
Strings blobs_in_git_index(const std::string& content);
// Entry by entry; nothing on a conflict. Of an index that libgit2 cannot read, `theirs` is taken whole.
// `scratch` is a path to work at.
std::optional<std::string> merge_git_index(const MergeSides& sides, const std::string& scratch);

}  // namespace keepup
