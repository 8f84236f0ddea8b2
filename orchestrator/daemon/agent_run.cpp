#include "daemon/agent_run.h"

#include "agents/agent_folders.h"
#include "base/files.h"
#include "daemon/diagnostics.h"
#include "profile/agent_profile.h"

namespace keepup {
namespace {

using Moment = agents::SharedLogin::Moment;

std::string note_on_credentials(const Profile& profile) {
  const Strings keys = routed_keys(profile);
  if (!keys.empty())
    return cat(join(keys, ", "), " stays outside; ", profile.agent->description, " reaches its model through keepup");
  return cat("a login that you make in ", profile.agent->description,
             " here is kept for all your projects, and is readable inside; your own is not copied");
}

}  // namespace

AgentRun::AgentRun(const SandboxPlan& plan, const Caller& caller, bool reset, Client& client) {
  if (!plan.profile.agent) return;
  const bool is_first = !exists(plan.host.agent_folder);
  for (const std::string& warning : agents::prepare_agent_folders(plan, caller, reset))
    client.tell(cat("warning: ", warning));
  for (const RecipeFolder& folder : plan.profile.agent->folders) {
    if (!folder.login.empty()) logins_.emplace_back(folder, plan, caller).exchange(Moment::start);
  }
  if (!logins_.empty() || !routed_keys(plan.profile).empty())
    client.link().send(wire::Notice{note_on_credentials(plan.profile), !is_first});
}

void AgentRun::tick() {
  if (Clock::now() < next_exchange_) return;
  next_exchange_ = Clock::now() + Duration(500);
  exchange_logins(Moment::meanwhile);
}

void AgentRun::finish() {
  exchange_logins(Moment::end);
  logins_.clear();
}

void AgentRun::exchange_logins(Moment moment) const {
  try {
    for (const agents::SharedLogin& login : logins_) login.exchange(moment);
  } catch (const std::exception& error) {
    if (moment == Moment::end) log_failure("sharing an agent's login", error);
  }
}

}  // namespace keepup
