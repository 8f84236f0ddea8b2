// Says which git folder a key lies in, if any, and what the file there is to git.
#pragma once

#include "git/state_files.h"

namespace keepup {

struct GitKey {
  std::string folder;  // empty for a key that is neither a `.git` nor in one
  std::string name;    // relative to `folder`; empty for the `.git` itself

  // `main_git` is the key of the project's own git folder.
  GitKey(const std::string& key, const std::string& main_git);

  bool is_inside() const { return !name.empty(); }
  bool is(GitFileRole role) const { return is_inside() && git_file_role(name) == role; }
  // For a submodule's or a linked worktree's file, its own git folder and its name there.
  std::string inner_folder() const;
  std::string inner_name() const { return std::string(innermost_git_name(name)); }
  // True for `packed-refs`, and for what may be a ref's own file.
  bool holds_refs() const;
};

}  // namespace keepup
