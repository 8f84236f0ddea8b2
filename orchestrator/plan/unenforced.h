// Finds the rules that a fence cannot enforce, so that the user can be warned.
#pragma once

#include "plan/plan.h"
#include "rules/policy.h"

namespace keepup {

// One line for each `ask` or `deny` rule that the sandbox's fence cannot hold, because some of what it names never
// reaches the gate.
Strings unenforced_rules(const Policy& policy, const SandboxPlan& plan);

}  // namespace keepup
