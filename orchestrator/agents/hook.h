// Answers the PreToolUse hook of Claude Code and Codex: decides each tool call, and has a shell command run in a
// sandbox.
#pragma once

#include "base/json.h"
#include "wire/client_messages.h"

namespace keepup::agents {

// The only exit status at which an agent does not go on with the call.
constexpr int hook_blocks = 2;

struct HookSettings {
  wire::Launch launch;  // the profile, or the name of a sandbox that is up
  Strings flags;        // keepup's options, for the rewritten command
};

// The reply to one PreToolUse event. Throws when no decision could be made.
Json answer_hook(const Json& event, HookSettings settings);

}  // namespace keepup::agents
