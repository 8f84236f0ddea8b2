// What the daemon holds so that one sandbox can use logins that are never inside it.
#pragma once

#include "network/logins/keyring.h"
#include "network/ssh/agent_proxy.h"

namespace keepup {

// Each is null when the profile does not ask for it.
struct Logins {
  std::shared_ptr<Keyring> keyring;
  std::shared_ptr<AgentProxy> agent;

  // This runs the user's programs, so it is for after the launch has been admitted.
  static Logins open(const SandboxPlan& plan, const Caller& caller, const Redactor& redact,
                     const StillWanted& is_wanted) {
    Logins logins;
    if (plan.profile.ssh_agent) logins.agent = std::make_shared<AgentProxy>(plan, caller);
    if (plan.profile.credentials.empty()) return logins;
    logins.keyring = std::make_shared<Keyring>(plan.profile, caller, plan.host, redact, is_wanted);
    logins.keyring->require_outside(plan.variables);
    return logins;
  }
};

}  // namespace keepup
