// Warns of restrictions that do less than they seem to, such as a rule that the fence cannot enforce.
#pragma once

#include "base/first_times.h"
#include "daemon/run_context.h"
#include "daemon/sandbox_spec.h"

namespace keepup {

Strings launch_warnings(const SandboxSpec& spec, const Policy& policy, FirstTimes& given);
// What has changed since `up` that a running sandbox cannot follow.
Strings exec_warnings(const Configuration& config, const Policy& policy, SandboxSession& sandbox);

// Shows the first few, and counts the rest.
void tell_warnings(const Strings& warnings, const RunContext& run);

}  // namespace keepup
