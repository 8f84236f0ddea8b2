// Reads what a hooked agent's own settings say. It matches its rules against the wrapped command, so they would never
// apply unless the hook applied them.
#pragma once

#include "profile/recipe.h"

namespace keepup::agents {

// The folders, from the caller's up to the workspace, in which the agent looks for a project's settings.
Strings project_settings_folders(const Recipe& recipe, const Caller& caller);
// The user's and the project's settings files, by path. One that is missing is left out.
std::vector<std::pair<std::string, Json>> settings_in_force(const Recipe& recipe, const Caller& caller);

// The first of Claude Code's permissions, such as Bash(git push:*), that covers a command of the script; else empty.
std::string covering_permission(const Json& permissions, const std::string& script);

struct OwnRule {
  std::string decision;  // empty when none applies
  std::string reason;
};
OwnRule strictest_own_rule(const std::string& script, const Recipe& recipe, const Caller& caller);

}  // namespace keepup::agents
