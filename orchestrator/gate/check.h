#pragma once

#include "gate/gate.h"
#include "plan/plan.h"
#include "wire/client_messages.h"

namespace keepup {

// Decides what a harness is about to do outside the sandbox as the sandbox's own fence and gate would have. `command`
// is the one being checked, if any. Each crossing is logged; the one returned is the last that was allowed.
Denial decide_check(Gate& gate, const wire::Check& check, const Strings& command, const SandboxPlan& plan,
                    const Site& site);

}  // namespace keepup
