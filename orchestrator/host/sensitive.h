// Finds the files that a sandbox must not read (hidden) or must not change unnoticed (protected).
#pragma once

#include "git/layout.h"
#include "profile/profile.h"

namespace keepup {

// The paths in `root` that are protected by name, with all that git's layout and configuration add beneath any of
// `writable`.
Strings protected_candidates(const std::string& root, const GitLayout& git, const Strings& writable,
                             const Caller& caller);
// The candidates to mount read-only. A mount over a tracked file would make `git switch` fail, so those are left out.
Strings existing_protected(const std::string& root, const GitLayout& git, const Strings& candidates,
                           const Caller& caller);

// The .env files that are hidden unless git tracks them: those at the root, or at any depth if the profile says so,
// less those that it shows.
Strings dotenv_files(const Profile& profile, const std::string& workspace);

struct HiddenPath {
  std::string named;
  std::string real;
  std::string pattern;  // from `hide`; empty for a .env file
  bool is_tracked_dotenv = false;
};

// What `hide` names, and those of `dotenvs` that are untracked.
std::vector<HiddenPath> hidden_paths(const Profile& profile, const Caller& caller, const GitLayout& git,
                                     const Strings& dotenvs);
// Notes which .env files were hidden, so that no later state of git's index reveals them by accident.
void remember_hidden(const Strings& dotenvs, const Strings& hidden, const Caller& caller);

}  // namespace keepup
