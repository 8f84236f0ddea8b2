// Decides what a harness is about to do outside any sandbox, such as an agent's own file tool.
#pragma once

#include "gate/gate.h"
#include "plan/plan.h"
#include "wire/client_messages.h"

namespace keepup {

struct CheckResult {
  DecidedCrossing last;  // the last crossing that was decided
  Strings writes;        // the real paths that would be written
};

// Gives the decision that the sandbox's own fence and gate would have made. `command` is the one being checked, if any.
// Each crossing is logged.
CheckResult decide_check(Gate& gate, const wire::Check& check, const Strings& command, const SandboxPlan& plan,
                         const Caller& caller);

}  // namespace keepup
