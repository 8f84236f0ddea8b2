#include "base/path.h"
#include "broker/tripwire.h"
#include "daemon/command.h"
#include "daemon/launch.h"
#include "daemon/warnings.h"
#include "plan/variables.h"
#include "profile/host/sensitive.h"
#include "profile/keys.h"
#include "profile/widening.h"

namespace keepup {
namespace {

void require_alive(const Call& call, const std::shared_ptr<Sandbox>& sandbox) {
  const Launched& launched = sandbox->launched();
  if (const std::string path = dropped_mask(launched.plan); !path.empty()) sandbox->abandon_unmasked(path);
  const std::string why = sandbox->why_lost();
  if (why.empty()) return;
  for (const std::string& note : call.daemon.retire(sandbox, why)) call.client->tell(note);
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
  for (const HiddenPath& hidden : hidden_paths(launched.plan.profile, launched.config.site, launched.plan.host.git)) {
    const std::string& path = hidden.real;
    const Mount* mount = mount_holding(launched.plan.mounts, path);
    if (mount == nullptr || mount->role == MountRole::mask || !sandbox.first_warning(path)) continue;
    call.gate->note("unmasked", Json::object({{"path", path}, {"reason", "it appeared after the sandbox came up"}}));
    call.client->tell(
        cat("warning: ", path, " appeared after 'up' and can be read inside; take the sandbox down and up to hide it"));
  }
}

}  // namespace

Configuration configuration_for(const wire::Invocation& call, const Launched& launched) {
  Configuration config = launched.reloaded();
  Strings looser = widenings(config.profile, launched.config.profile);
  constexpr std::string_view mount = "mount:rw:";
  std::erase_if(looser, [&](const std::string& target) {
    // Policy files are read afresh, and an answer, not the profile, gave a granted mount.
    return target.starts_with("policy:") || target.starts_with("drop-policy:") ||
           (target.starts_with(mount) &&
            launched.config.profile.setting("additional_directories", target.substr(mount.size()))
                .place.starts_with("the grant "));
  });
  for (const std::string& target : looser)
    config.warnings.push_back(cat("the profile has been tightened, but the sandbox still has ", target));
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
    const Daemon::Found found = call.daemon.find(call.launch);
    const std::shared_ptr<Sandbox>& sandbox = found.sandbox;
    if (!found.notice.empty()) call.client->tell(found.notice);
    require_alive(call, sandbox);
    const Launched& launched = sandbox->launched();
    const wire::Invocation& invocation = call.launch.invocation;
    const Configuration config = configuration_for(invocation, launched);
    const CommandSettings settings{variables_for(invocation, config, launched.plan),
                                   folder_for(invocation, config.profile, launched.plan), config.profile.limits};
    call.launch.command = command_or_default(call.launch.command, launched.plan);

    call.begin({launched.plan.workspace, launched.id, new_run_id()}, config, launched.plan.describe(), sandbox.get());
    call.log_start(sandbox->container(), Json::object());
    bool asked = false;
    Admission admission = admit_sandbox(*call.gate, config, invocation, asked);
    if (admission == Admission::admitted) admission = admit_command(*call.gate, call.launch.command);
    if (admission != Admission::admitted) return call.refuse(admission, config);
    warn_of_new_secrets(call, *sandbox);
    tell_warnings(exec_warnings(config, call.gate->policy(), *sandbox), call);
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
