// Plans the sandbox of one service. It joins the network of the sandbox that it serves, and has none of its workspace,
// variables or logins.
#pragma once

#include "plan/plan.h"

namespace keepup {

// `network` names the network to join, in the back end's own way.
SandboxPlan plan_service(const SandboxPlan& served, const std::string& name, const Caller& caller, std::string network);

// Each name by which a service is reached.
Strings service_names(const Profile& profile);
// Adds the ports at which a service is reached besides its own.
void plan_forwarded_ports(SandboxPlan& plan);

}  // namespace keepup
