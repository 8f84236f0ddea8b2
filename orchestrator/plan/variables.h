// Plans a command's environment variables. None of the caller's goes in unless it is listed here or in the profile.
#pragma once

#include "plan/plan.h"

namespace keepup {

// What a route's key variable holds inside the sandbox.
constexpr const char* stand_in_key = "keepup-stand-in-key";

// The command's variables: what a shell needs, then what the profile passes. Throws when a route's secret is unset
// or would be passed as well.
Environment plan_variables(const SandboxPlan& plan, const Caller& caller);
// The variables that `profile` sets, inherits from the caller or reads from files, in that order of rank.
Environment passed_variables(const Profile& profile, const Environment& caller);

}  // namespace keepup
