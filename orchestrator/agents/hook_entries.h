// Adds keepup's entries to the `hooks` of Claude Code's and Codex's settings, finds them and takes them out.
#pragma once

#include "base/json.h"
#include "base/units.h"

namespace keepup::agents {

// `command` is the shell line of `keepup hook`. Entries of keepup's that were there already are replaced. Throws when
// `hooks` has a shape that is not known. The settings in `switch_on` are made true for as long as the hook is there.
Json with_own_hooks(const Json& settings, const std::string& command, Duration timeout, const Strings& switch_on = {});
Json without_own_hooks(Json settings);
// The shell lines of keepup's PreToolUse entries.
Strings own_hook_commands(const Json& settings);

}  // namespace keepup::agents
