// Finds a repository's git folders, worktrees and submodules. The files that say where those are may have been written
// by sandboxed code.
#pragma once

#include <map>

#include "base/text.h"

namespace keepup {

struct GitLayout {
  std::string own;                                // the work tree's git folder; empty outside a repository
  std::string common;                             // the git folder that holds the objects
  Strings git_folders;                            // `common`, and those of its linked worktrees and submodules
  Strings pointers;                               // the `.git` files of those worktrees and submodules
  std::map<std::string, std::string> work_trees;  // of each git folder that has one
  std::string problem;                            // why a `.git` file was not followed
};

GitLayout git_layout(const std::string& work_tree);

// The git folder that the host's git would use for a `.git` file or folder; empty if none. Unlike `git_layout`, this
// does not check that the folder points back.
std::string git_folder_behind(const std::string& dot_git);

// The `.git` file that a linked worktree's or submodule's git folder says belongs to it. Empty if that is gone.
std::string pointer_of(const std::string& git_folder);

// For a linked worktree, the main work tree of its repository, or the bare repository. Any other folder as it is.
// Worktrees share their grants and their cache under this name.
std::string repository_of(const std::string& work_tree);
// True for a folder with a repository of its own.
bool is_work_tree(const std::string& folder);
// The git folder that holds the objects and settings which `git_folder` shares with other worktrees; else itself.
std::string common_folder_of(const std::string& git_folder);
// True for the git folder of a linked worktree, as `git worktree add` makes.
bool is_linked_git_folder(const std::string& git_folder);
// The address of the remote named origin; empty if there is none.
std::string origin_url(const GitLayout& layout);

}  // namespace keepup
