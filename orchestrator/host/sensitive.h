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

// True for a .env file whose name says that it holds no secrets, as .env.example does.
bool is_dotenv_template(std::string_view path);

struct HiddenPath {
  std::string named;
  std::string real;
  std::string pattern;  // from `hide`; empty for a .env file
  bool is_tracked_dotenv = false;
};

// What `hide` names, and the untracked .env files at the workspace's root.
std::vector<HiddenPath> hidden_paths(const Profile& profile, const Caller& caller, const GitLayout& git);
// Notes which .env files were hidden, so that no later state of git's index reveals them by accident.
void remember_hidden(const Strings& hidden, const Caller& caller);

}  // namespace keepup
