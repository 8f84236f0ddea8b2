#include "plan/prepare.h"

#include "host/docker_config.h"
#include "plan/remote.h"
#include "rules/protected_names.h"
#include "team/published.h"

namespace keepup {

Configuration load_configuration(const wire::Invocation& invocation, Examples examples) {
  return load_layers(invocation, published_profiles(), examples);
}

SandboxPlan plan_for(const Configuration& config) {
  if (!config.elsewhere.empty()) require_remote_profile(config.profile, config.elsewhere);
  return plan_for(config, inspect_host(config.profile, config.caller, known_engine_socket(config.caller.environment),
                                       config.stage_folder));
}

SandboxPlan plan_for(const Configuration& config, HostFacts host) {
  if (!config.kept_folder.empty()) host.kept_folder = config.kept_folder;
  host.elsewhere = config.elsewhere;
  SandboxPlan plan = plan_sandbox(config.profile, config.caller, std::move(host));
  plan.is_named = config.is_named;
  return plan;
}

Fence sketch_fence(const Configuration& config) {
  const Profile& profile = config.profile;
  Strings folders = profile.writable;
  if (profile.sandbox_mode == SandboxMode::workspace_write) folders.push_back(config.caller.workspace);
  std::vector<Mount> mounts;
  for (const std::string& folder : folders)
    mounts.push_back({HostPath(folder), same_path_inside(folder), Access::read_write});
  Strings guarded = protected_by_name(config.caller.workspace);
  for (const std::string& named : profile.restricted) guarded.push_back(best_effort::real_path_so_far(named));
  return {FenceMode::of(profile), std::move(mounts), {.guarded = std::move(guarded)}};
}

}  // namespace keepup
