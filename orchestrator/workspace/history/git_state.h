// Tells of the changes in a project's git folder that neither a patch nor the list of refs shows.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

// True for an index of git's in which no entry has changed, as after `git status`.
bool is_index_refresh(ProjectHistory& history, const std::string& key, const FileChange& change);

// Their paths: the index, the list of stashes, a submodule's refs and the like.
Strings unlisted_git_state(ProjectHistory& history, const FileChanges& changes);

}  // namespace keepup
