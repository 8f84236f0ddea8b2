// Does what `keepup agent` needs beyond a plain run: fills the agent's folders, and shares its login while it runs.
#pragma once

#include "agents/shared_login.h"
#include "daemon/client.h"

namespace keepup {

class AgentRun {
 public:
  // Does nothing for a plan with no agent.
  AgentRun(const SandboxPlan& plan, const Caller& caller, bool reset, Client& client);
  AgentRun(const AgentRun&) = delete;
  AgentRun& operator=(const AgentRun&) = delete;
  ~AgentRun() { finish(); }

  // Call it often while the agent runs.
  void tick();
  // Call it once the agent has ended.
  void finish();

 private:
  void exchange_logins(agents::SharedLogin::Moment moment) const;

  std::vector<agents::SharedLogin> logins_;
  Clock::time_point next_exchange_;
};

}  // namespace keepup
