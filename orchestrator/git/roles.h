// Says what each file in a git folder is for, which decides how a sandbox may write it.
// Each `name` is relative to a git folder. git/files.h says which files need no care at all.
#pragma once

#include <array>

#include "git/layout.h"

namespace keepup {

// Where a path lies among a repository's git folders.
struct GitPlace {
  std::string folder;      // the innermost git folder that holds the path, or is about to; empty if none does
  std::string name;        // relative to `folder`
  bool is_linked = false;  // the folder is a linked worktree's
};
GitPlace git_place(const GitLayout& layout, const std::string& path);

// What the host's git takes settings or programs from.
inline constexpr std::array obeyed_git_files{"config", "config.worktree", "commondir", "hooks"};
// What a linked worktree's `commondir` holds: the way to the repository that it belongs to.
constexpr std::string_view usual_commondir = "../..\n";

// True for the settings and HEAD. Git replaces these by renaming NAME.lock, so that file's content has to be checked.
bool is_checked_git_file(std::string_view name);
bool is_lock_of_checked_git_file(std::string_view name);
// True for a file that git creates to keep other writers out. Left behind, it blocks the host's git.
bool is_git_lock(std::string_view name);
// True for the files that `git worktree add` writes in place, and that say where the new worktree belongs.
bool describes_worktree(std::string_view name);
bool is_lfs_hook_name(std::string_view name);
// True for the index and its parts, by the file's own name.
bool is_index_file(std::string_view file_name);
// True when a write there may leave a rebase that runs commands, or a worktree that leads elsewhere.
bool may_leave_pending_work(std::string_view name);

// True for the lock on a repository's index, by its whole path.
bool is_index_lock(const std::string& path);

}  // namespace keepup
