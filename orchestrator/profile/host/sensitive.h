#pragma once

#include "profile/host/git.h"
#include "profile/profile.h"

// Files that a sandbox must not read (hidden) or must not change unnoticed (protected).
namespace keepup {

// The paths in `root` that the host runs or trusts later, whether or not they exist.
Strings protected_candidates(const std::string& root, const GitLayout& git);
// Those to mount read-only. A mount over a tracked file would make `git switch` fail, so those are left out.
Strings existing_protected(const std::string& root, const GitLayout& git);

// Real paths: what `hide` names, and the untracked .env files at the workspace's root.
Strings hidden_paths(const Profile& profile, const Site& site, const GitLayout& git);
// Notes which .env files were hidden, so that adding them to git's index from inside cannot reveal them later.
void remember_hidden(const Strings& hidden, const Site& site);

// Where keepup keeps what belongs to one workspace.
std::string project_folder(const Site& site);

}  // namespace keepup
