// Brings the folders that an agent keeps for one project up to date with the user's settings, instructions and skills.
// The user's own files are only read.
#pragma once

#include "plan/plan.h"

namespace keepup::agents {

// An entry is copied when the user's has changed since the last time, or it is missing; otherwise what the agent did to
// it stays. With `reset`, the folders are emptied first. Gives warnings.
Strings prepare_agent_folders(const SandboxPlan& plan, const Caller& caller, bool reset);

}  // namespace keepup::agents
