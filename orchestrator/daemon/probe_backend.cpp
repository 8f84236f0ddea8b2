#include "daemon/probe_backend.h"

#include <unistd.h>

#include "base/path.h"
#include "gate/launch.h"
#include "plan/prepare.h"

namespace keepup {
namespace {

// This plan has no mounts, so it can be made from any folder and for a profile that is not yet trusted.
SandboxPlan empty_plan(const Profile& profile) {
  SandboxPlan plan{
      .profile = {.image = host_image,
                  .backend = profile.backend,
                  .runtime = profile.runtime,
                  .limits = profile.limits,
                  .settings = profile.settings},
      .host = {.user = {geteuid(), getegid()}, .guest_program = child_of(programs_folder(), "keepup-guest")},
      .home = GuestPath(sandbox_home)};
  if (profile.limits.cpus >= static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN))) plan.profile.limits.cpus = 0;
  plan_setup(plan);
  plan.setup.outbound = wire::Outbound::hand_over;
  plan.setup.probe = true;
  return plan;
}

}  // namespace

wire::EngineReport probe_backend(Supply& supply, const wire::Invocation& invocation) {
  Configuration config = load_configuration(invocation);
  if (!is_trusted(config, invocation, supply.state.database())) config.profile.runtime.clear();
  const auto backend =
      supply.backends.get(config.profile.backend, config.caller.environment, BackendCache::Lookup::afresh);
  const SandboxPlan plan = empty_plan(config.profile);
  const RunningSandbox container(*backend, plan, backend->obtain_image(plan, config.caller, {}), supply.state.owner());

  Strings unenforced = container.missing_features();
  const wire::EngineDescription engine = backend->describe();
  if (engine.has_selinux)
    unenforced.emplace_back(
        "SELinux labels: containers run with label=disable, so that your files need no relabelling");
  if (!container.keeps_inodes())
    unenforced.emplace_back(
        "mounts cannot be checked from inside, so a folder swapped during the start could go unnoticed");
  for (const std::string& key : container.dropped_limits(plan.profile.limits)) {
    const Setting& setting = config.profile.setting(key);
    unenforced.push_back(
        cat(key, ' ', setting.value, " is not applied, so ",
            setting.layer == Layer::built_in ? "runs go on without this default" : "runs are refused"));
  }
  return {engine, supply.pool.count(), unenforced};
}

}  // namespace keepup
