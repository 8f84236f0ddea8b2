// Plans a sandbox that cannot see this machine's files. Each folder that would be mounted is copied there instead, and
// what cannot be done that way is refused by name.
#pragma once

#include "plan/plan.h"
#include "profile/configuration.h"

namespace keepup {

// Sets `Configuration::elsewhere` if the profile or the caller's variables name another machine.
void locate_engine(Configuration& config);

// Throws for what a sandbox on `elsewhere` cannot have.
void require_remote_profile(const Profile& profile, const std::string& elsewhere);

// Fills in the plan's copies from its fence, and tells the guest of them.
void plan_copies(SandboxPlan& plan);

// How long its pod may live.
Duration pod_deadline(const SandboxPlan& plan);

}  // namespace keepup
