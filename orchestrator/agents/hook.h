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

// A tool call as a PreToolUse event describes it. Throws for an event that lacks a part.
struct ToolCall {
  // With `stays_here`, the project is that of the hook's own folder, wherever the call is to start.
  ToolCall(const Json& event, wire::Launch launch, bool stays_here);
  // The reply that allows or denies it. With no `decision`, the agent decides as if there were no hook.
  Json reply(const char* decision, const std::string& reason, const Strings& wrapper = {}) const;

  Json input;
  bool has_script = false;  // a shell runs its `command`
  wire::Check check;
};

// What the agent is told of a decision.
std::string reason_for_agent(const wire::Checked& checked);
// Why a tool is refused whatever policy says; empty for most.
std::string unfenceable(const std::string& tool);
// A line that every shell reads alike.
std::string portable_line(const Strings& words);

// The reply to one PreToolUse event, with a fresh sandbox or a named one. Throws when no decision could be made.
Json answer_hook(const Json& event, HookSettings settings);

}  // namespace keepup::agents
