// Holds all that was settled about a sandbox before it got its container, and configures later commands in it.
#pragma once

#include "daemon/conversation.h"
#include "network/logins/logins.h"
#include "plan/plan.h"
#include "profile/configuration.h"
#include "wire/client_messages.h"

namespace keepup {

struct SandboxSpec {
  std::string id;
  std::string name;  // empty for `run`
  wire::Invocation invocation;
  Configuration config;
  SandboxPlan plan;
  std::string engine_socket;
  Strings warnings;                          // those given at the launch
  std::optional<AgentProcess> conversation;  // for a sandbox that the installed hook keeps
  Logins logins;

  // The configuration as its files are now. What was trusted at the launch needs no second answer.
  Configuration reloaded() const;
};

// For a command in a sandbox that is up. The fence is the one that `up` made. Policy and the ceiling are read afresh,
// and this call's flags apply on top.
Configuration configuration_for(const wire::Invocation& call, const SandboxSpec& spec);

}  // namespace keepup
