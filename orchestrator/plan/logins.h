// Plans what lets unchanged clients use a login inside: stand-ins, their settings, and the certificates to trust.
#pragma once

#include "plan/plan.h"

namespace keepup {

// Among a trust file's sources, this stands for the system's own certificates.
constexpr const char* system_authorities = "system";
// The trust file that is a Java key store. The others are PEM.
constexpr const char* java_trust_store = "authorities.jks";

// Call it after `plan_home`. Throws when the sandbox is not one that can keep a login outside.
void plan_logins(SandboxPlan& plan, const Caller& caller);
void add_login_variables(Environment& variables, const SandboxPlan& plan);

}  // namespace keepup
