// Turns a command line into a configuration, and that into a plan. These are the only functions in plan/ that read the
// disk; they create nothing and do not reach the engine.
#pragma once

#include "plan/plan.h"
#include "profile/loader.h"

namespace keepup {

// Reads the system, user and project layers, the flags and the project's published profiles.
Configuration load_configuration(const wire::Invocation& invocation, Examples examples = Examples::must_pass);
// Inspects the host, and plans.
SandboxPlan plan_for(const Configuration& config);
// Plans again, with the host as it was a moment ago.
SandboxPlan plan_for(const Configuration& config, HostFacts host);
// The writable folders and protected paths as the profile states them, for questions about a run that will not be
// started. Unlike `plan_for`, it needs none of the folders or secrets to exist.
Fence sketch_fence(const Configuration& config);

}  // namespace keepup
