// Serves a `run` with the bypass flag: no sandbox is made, but the ceiling and `deny` rules hold and the run is logged.
#pragma once

#include "daemon/run_context.h"

namespace keepup {

// If the gate admits it, the client is told to run the command itself.
void run_on_host(RunContext& run, const RunIdentity& identity, const Configuration& config);

}  // namespace keepup
