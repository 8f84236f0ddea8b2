// Answers the events of the hook that `keepup hook install` adds. It keeps one sandbox for each conversation, and
// leaves to the agent's own questions what keepup neither contains nor has a rule for.
#pragma once

#include "agents/hook.h"
#include "profile/recipe.h"

namespace keepup::agents {

// `flags` are for the wrapped command. Throws when no decision could be made.
Json answer_conversation_hook(const Json& event, const Recipe& recipe, HookSettings settings);

}  // namespace keepup::agents
