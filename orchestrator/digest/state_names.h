// Names the places in keepup's state folder that belong to one project or one CI job. The names are digests, so that a
// crafted path or variable cannot lead to another's files.
#pragma once

#include "base/caller.h"

namespace keepup {

// Where keepup keeps what belongs to one workspace.
std::string project_folder(const Folders& folders, const std::string& workspace);
std::string project_folder(const Caller& caller);
// The file which records that a sandbox made the repository in `folder`. Such a repository does not start a workspace
// of its own, or a sandbox could escape the project's policy by running `git init` in a subfolder.
std::string planted_marker(const Folders& folders, const std::string& folder);

// Where the agents of one project keep their conversations and settings, each in a folder of its name.
std::string agents_folder(const Folders& folders, const std::string& workspace);
// In there, what is mounted at `path` in the home folder.
std::string kept_agent_folder(const std::string& agent_folder, const std::string& path);

// Where the results of a project's set-ups are. A result, and each copy of it, has a folder for each private directory
// and one for the home folder.
std::string setups_folder(const Folders& folders, const std::string& workspace);
std::string kept_directory(const std::string& kept, const std::string& workspace, const std::string& directory);
std::string kept_home_folder(const std::string& kept);
std::string service_logs_folder(const Folders& folders, const std::string& workspace);

// Where a project's history is, and in there each numbered copy that staged runs work on. A copy has the workspace and,
// for a linked worktree, the git folder that lies outside it.
std::string history_folder(const Folders& folders, const std::string& workspace);
std::string stage_folder(const std::string& history, std::int64_t number);
std::string staged_tree(const std::string& stage);
std::string staged_git(const std::string& stage);

// The variables by which CI systems tell one job from another, and a short digest of them; both empty outside CI.
Environment ci_job_variables(const Environment& environment);
std::string ci_job(const Environment& environment);

}  // namespace keepup
