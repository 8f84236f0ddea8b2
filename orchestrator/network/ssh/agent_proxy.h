// Stands between a sandbox and the user's ssh agent. It lists keys and signs, each time after a decision, and does
// nothing else. Thread-safe.
#pragma once

#include <deque>

#include "gate/gate.h"
#include "network/relay_context.h"
#include "network/ssh/git_signing.h"
#include "plan/plan.h"

namespace keepup {

class AgentProxy {
 public:
  // Throws when the caller has neither an agent nor git settings that sign.
  AgentProxy(const SandboxPlan& plan, const Caller& caller);

  void serve(int socket, const SandboxPlan& plan, RelayContext& context, const CurrentGate& gate);
  // A hashed known_hosts gives no names, so those that the sandbox connects to are tried on it.
  void note_connection(const Endpoint& endpoint);

 private:
  class Client;
  std::vector<Endpoint> guesses(const SandboxPlan& plan, const Policy& policy);

  const std::string agent_;
  const GitSigning git_;
  std::mutex mutex_;
  std::deque<Endpoint> connected_;  // newest first
  Allowance clients_{64};
};

}  // namespace keepup
