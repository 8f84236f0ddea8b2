#pragma once

#include "profile/host/git.h"
#include "profile/profile.h"

// Files that a sandbox must not read (hidden) or must not change unnoticed (protected).
namespace keepup {

// The paths in `root` that the host's programs run or trust because of their names, whether or not they exist.
Strings protected_by_name(const std::string& root);
// The same, with all that git's layout and configuration add beneath any of `writable`.
Strings protected_candidates(const std::string& root, const GitLayout& git, const Strings& writable, const Site& site);
// Those to mount read-only. A mount over a tracked file would make `git switch` fail, so those are left out.
Strings existing_protected(const std::string& root, const GitLayout& git, const Strings& candidates, const Site& site);

struct HiddenPath {
  std::string named;
  std::string real;
  std::string pattern;  // from `hide`; empty for a .env file
  bool is_tracked_dotenv = false;
};

// What `hide` names, and the untracked .env files at the workspace's root.
std::vector<HiddenPath> hidden_paths(const Profile& profile, const Site& site, const GitLayout& git);
// Notes which .env files were hidden, so that no later state of git's index reveals them by accident.
void remember_hidden(const Strings& hidden, const Site& site);

}  // namespace keepup
