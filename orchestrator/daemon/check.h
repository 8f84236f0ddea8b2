// Serves a check: a harness asks whether something that it is about to do itself would be allowed.
#pragma once

#include "daemon/run_context.h"
#include "daemon/sandbox_registry.h"

namespace keepup {

// Decides and logs `run.check`, under a named sandbox's fence or the one that a run would get. It needs no engine.
void serve_check(RunContext& run, const SandboxRegistry& sandboxes);

}  // namespace keepup
