// Explains "command not found" when the caller does have that command.
#pragma once

#include "plan/plan.h"

namespace keepup {

// Why a command that the caller has was not found inside, and the flag that helps. Nothing if it is missing outside
// too.
Strings explain_missing(const std::string& command, const std::string& folder, const Environment& caller,
                        const SandboxPlan& plan);

}  // namespace keepup
