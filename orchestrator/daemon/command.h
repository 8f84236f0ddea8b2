// Runs one command that the gate has admitted, logs how it went and tells the client.
#pragma once

#include "daemon/run_context.h"
#include "daemon/sandbox_registry.h"
#include "daemon/supervision.h"

namespace keepup {

// Returns when the command has ended.
void run_command(RunContext& run, SandboxRegistry& sandboxes, const std::shared_ptr<SandboxSession>& sandbox,
                 CommandSettings settings);

}  // namespace keepup
