#include "base/path.h"
#include "broker/tripwire.h"
#include "daemon/command.h"
#include "daemon/launch.h"
#include "plan/variables.h"
#include "profile/host/sensitive.h"
#include "profile/keys.h"
#include "profile/widening.h"

namespace keepup {
namespace {

void require_alive(Daemon& daemon, const std::shared_ptr<Sandbox>& sandbox) {
  const Launched& launched = sandbox->launched();
  if (const std::string path = dropped_mask(launched.plan); !path.empty()) sandbox->abandon_unmasked(path);
  const std::string why = sandbox->why_lost();
  if (why.empty()) return;
  daemon.retire(sandbox, why);
  throw Error(cat("the sandbox '", launched.name, "' has ended: ", why),
              cat("start it again with 'keepup up ", launched.name, "'"));
}

std::string folder_for(const wire::Invocation& call, const Profile& profile, const SandboxPlan& plan) {
  if (!profile.cwd.empty()) return profile.cwd;
  if (!call.start_folder.empty()) return call.start_folder;
  const Mount* mount = mount_holding(plan.mounts, call.folder);
  const bool chosen_at_up = !plan.profile.cwd.empty() && plan.host.cwd != plan.workspace;
  return !chosen_at_up && mount != nullptr && mount->role != MountRole::toolchain && mount->role != MountRole::mask
             ? call.folder
             : plan.host.cwd;
}

Environment variables_for(const wire::Invocation& call, const Configuration& config, const SandboxPlan& plan) {
  if (call.overrides.empty()) return plan.variables;
  SandboxPlan changed = plan;
  changed.profile = config.profile;
  return plan_variables(changed, config.site);
}

// A mask cannot be added to a running container.
void warn_of_new_secrets(Call& call, Sandbox& sandbox) {
  const Launched& launched = sandbox.launched();
  if (!launched.plan.fenced()) return;
  for (const std::string& path : hidden_paths(launched.plan.profile, launched.config.site, launched.plan.host.git)) {
    const Mount* mount = mount_holding(launched.plan.mounts, path);
    if (mount == nullptr || mount->role == MountRole::mask || !sandbox.first_warning(path)) continue;
    call.gate->note("unmasked", Json::object({{"path", path}, {"reason", "it appeared after the sandbox came up"}}));
    call.client->tell(
        cat("warning: ", path, " appeared after 'up' and can be read inside; take the sandbox down and up to hide it"));
  }
}

}  // namespace

Configuration configuration_for(const wire::Invocation& call, const Launched& launched) {
  Configuration config = load_configuration(launched.invocation);
  if (config.trust.files == launched.config.trust.files) config.trust = {};
  config.profile = launched.plan.profile;
  config.profile.cwd.clear();
  const Environment caller = to_environment(call.environment);
  for (const wire::Override& flag : call.overrides) {
    if (!contains(std::array{"env", "cwd", "limits.timeout", "wait"}, flag.key))
      throw Error(cat(flag.flag, " cannot change a sandbox that is up"));
    apply_flag(config.profile, flag, config.site, call.folder);
    if (flag.key != "env" || contains(flag.value, '=')) continue;
    std::erase_if(config.site.environment, [&](const auto& entry) { return glob_match(flag.value, entry.first); });
    for (const auto& entry : caller) {
      if (glob_match(flag.value, entry.first)) config.site.environment.insert(entry);
    }
  }
  config.escalations = added_reach(launched.plan.profile, config.profile);
  return config;
}

void exec_in_sandbox(Call& call) {
  try {
    const std::shared_ptr<Sandbox> sandbox = call.daemon.find(call.launch.name);
    require_alive(call.daemon, sandbox);
    const Launched& launched = sandbox->launched();
    const wire::Invocation& invocation = call.launch.invocation;
    const Configuration config = configuration_for(invocation, launched);
    const CommandSettings settings{variables_for(invocation, config, launched.plan),
                                   folder_for(invocation, config.profile, launched.plan), config.profile.limits};
    call.launch.command = command_or_default(call.launch.command, launched.plan);

    call.begin({launched.plan.workspace, launched.id, new_run_id()}, config, launched.plan.describe());
    call.log_start(sandbox->container(), Json::object());
    bool asked = false;
    Admission admission = admit_sandbox(*call.gate, config, invocation, asked);
    if (admission == Admission::admitted) admission = admit_command(*call.gate, call.launch.command);
    if (admission != Admission::admitted) return call.refuse(admission, config);
    warn_of_new_secrets(call, *sandbox);
    run_command(call, sandbox, settings);
    // The client may still be writing output to a slow reader.
    while (!call.client->is_gone() && sandbox->why_lost().empty())
      sandbox->discard(call.client->await_leaving(Duration(200)));
    sandbox->discard(call.client->await_leaving({}));
  } catch (const std::exception& error) {
    call.fail(error);
    throw;
  }
}

}  // namespace keepup
