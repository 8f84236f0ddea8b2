#include "daemon/exec.h"

#include "daemon/command.h"
#include "daemon/warnings.h"
#include "host/sensitive.h"
#include "plan/variables.h"

namespace keepup {
namespace {

void require_alive(const RunContext& run, SandboxRegistry& sandboxes, const std::shared_ptr<SandboxSession>& sandbox) {
  const SandboxSpec& spec = sandbox->spec();
  sandbox->check_masks();
  const std::string why = sandbox->await_why_lost();
  if (why.empty()) return;
  for (const std::string& note : sandboxes.retire(sandbox, why)) run.client->tell(note);
  throw Error(cat("the sandbox '", spec.name, "' has ended: ", why),
              cat("start it again with 'keepup up ", spec.name, "'"));
}

std::string folder_for(const wire::Invocation& call, const Profile& profile, const SandboxPlan& plan) {
  if (!profile.cwd.empty()) return profile.cwd;
  if (!call.start_folder.empty()) return call.start_folder;
  const Mount* mount = plan.fence.mount_of(call.folder);
  const bool chosen_at_up = !plan.profile.cwd.empty() && plan.host.cwd != plan.workspace.str();
  return !chosen_at_up && mount != nullptr && mount->role != MountRole::toolchain && mount->role != MountRole::mask
             ? call.folder
             : plan.host.cwd;
}

Environment variables_for(const wire::Invocation& call, const Configuration& config, const SandboxPlan& plan) {
  if (call.overrides.empty()) return plan.variables;
  SandboxPlan changed = plan;
  changed.profile = config.profile;
  return plan_variables(changed, config.caller);
}

// A mask cannot be added to a running container.
void warn_of_new_secrets(RunContext& run, SandboxSession& sandbox) {
  const SandboxSpec& spec = sandbox.spec();
  if (!spec.plan.fence.is_boundary() || spec.plan.is_remote()) return;
  for (const HiddenPath& hidden : hidden_paths(spec.plan.profile, spec.config.caller, spec.plan.host.git,
                                               dotenv_files(spec.plan.profile, spec.plan.workspace))) {
    const std::string& path = hidden.real;
    const Fence& fence = spec.plan.fence;
    if (fence.mount_of(path) == nullptr || fence.is_masked(path) || !sandbox.warnings().is_first(path)) continue;
    run.gate->log().note(UnmaskedEvent{path, "it appeared after the sandbox came up"});
    run.client->tell(
        cat("warning: ", path, " appeared after 'up' and can be read inside; take the sandbox down and up to hide it"));
  }
}

}  // namespace

void exec_in_sandbox(RunContext& run, SandboxRegistry& sandboxes) {
  try {
    const SandboxRegistry::Found found = sandboxes.find(run.launch);
    const std::shared_ptr<SandboxSession>& sandbox = found.sandbox;
    if (run.launch.conversation.is_one && !sandbox->spec().conversation)
      throw Error(cat("'", run.launch.name, "' is not the sandbox of an agent's conversation"), "use 'keepup exec'");
    if (!found.notice.empty()) run.client->tell(found.notice);
    require_alive(run, sandboxes, sandbox);
    const SandboxSpec& spec = sandbox->spec();
    const wire::Invocation& invocation = run.launch.invocation;
    const Configuration config = configuration_for(invocation, spec);
    const CommandSettings settings{variables_for(invocation, config, spec.plan),
                                   folder_for(invocation, config.profile, spec.plan), config.profile.limits};
    if (spec.logins.keyring) spec.logins.keyring->require_outside(settings.variables);
    run.launch.command = command_or_default(run.launch.command, spec.plan);

    run.begin({spec.plan.workspace, spec.id, new_run_id()}, config, describe(spec.plan), sandbox.get());
    run.log_start(sandbox->container());
    bool asked = false;
    LaunchStatus launch_status = admit_sandbox(*run.gate, config, invocation, asked);
    if (launch_status == LaunchStatus::admitted) launch_status = admit_command(*run.gate, run.launch.command);
    if (launch_status != LaunchStatus::admitted) return run.refuse(launch_status, config);
    warn_of_new_secrets(run, *sandbox);
    tell_warnings(exec_warnings(config, run.gate->policy(), *sandbox), run);
    run_command(run, sandboxes, sandbox, settings);
    // The client may still be writing output to a slow reader.
    while (!run.client->is_gone() && sandbox->why_lost().empty())
      sandbox->discard(run.client->await_leaving(Duration(200)));
    sandbox->discard(run.client->await_leaving({}));
  } catch (const std::exception& error) {
    run.fail(error);
    throw;
  }
}

}  // namespace keepup
