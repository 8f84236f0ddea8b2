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

// The variables by which CI systems tell one job from another, and a short digest of them; both empty outside CI.
Environment ci_job_variables(const Environment& environment);
std::string ci_job(const Environment& environment);

}  // namespace keepup
