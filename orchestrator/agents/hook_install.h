// Writes keepup's hook into an agent's own settings on the host, and takes it out again.
#pragma once

#include "profile/recipe.h"

namespace keepup::agents {

// How long the installed hook may take beyond its --wait. Its first call starts a sandbox.
constexpr Duration installed_hook_patience = std::chrono::seconds(120);

// Throws for an agent that has no hooks.
std::string hook_settings_file(const Recipe& recipe, const Caller& caller);
// An empty object if the file is missing. Throws for anything but strict JSON, which could not be written back whole.
Json read_hook_settings(const std::string& path);

// `flags` are profile options for the hook. Each gives the files that it changed.
Strings install_hook(const Recipe& recipe, const Caller& caller, const Strings& flags, Duration wait);
Strings uninstall_hook(const Recipe& recipe, const Caller& caller);

}  // namespace keepup::agents
