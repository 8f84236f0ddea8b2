// Serves `keepup run` and `keepup up`. Every decision is made and logged before anything is created.
#pragma once

#include "base/first_times.h"
#include "daemon/run_context.h"
#include "daemon/sandbox_registry.h"
#include "daemon/supply.h"

namespace keepup {

void launch_sandbox(RunContext& run, SandboxRegistry& sandboxes, Supply& supply, Histories& histories,
                    FirstTimes& warnings);

}  // namespace keepup
