// Serves `keepup exec`: one more command, with a gate of its own, in a sandbox that is up.
#pragma once

#include "daemon/run_context.h"
#include "daemon/sandbox_registry.h"

namespace keepup {

void exec_in_sandbox(RunContext& run, SandboxRegistry& sandboxes);

}  // namespace keepup
