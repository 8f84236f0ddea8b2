// Reads what commands have left in a git folder: unfinished rebases, and signs of new commits.
#pragma once

#include "base/files.h"
#include "git/layout.h"

namespace keepup {

// True when `git rebase --continue` or the like would run a command that the folder's files name. Throws when they
// cannot be read.
bool rebase_runs_commands(const std::string& git_folder);
// The `.git` file of a linked worktree, if it no longer leads back to this git folder; else empty.
std::string stray_pointer(const std::string& git_folder);

// The state of the files that git changes with each commit or tag.
using HistoryStamps = std::vector<std::optional<FileInfo>>;
HistoryStamps history_stamps(const std::string& work_tree, const GitLayout& layout);

}  // namespace keepup
