#include "daemon/probe_backend.h"

#include <unistd.h>

#include "base/path.h"
#include "gate/launch.h"
#include "plan/prepare.h"
#include "plan/remote.h"

namespace keepup {
namespace {

// This plan has no mounts, so it can be made from any folder and for a profile that is not yet trusted.
SandboxPlan empty_plan(const Configuration& config) {
  const Profile& profile = config.profile;
  const bool is_remote = !config.elsewhere.empty();
  SandboxPlan plan{.profile = {.image = is_remote ? profile.image : host_image,
                               .dockerfile = is_remote ? profile.dockerfile : "",
                               .build = profile.build,
                               .backend = profile.backend,
                               .runtime = profile.runtime,
                               .kubernetes = profile.kubernetes,
                               .limits = profile.limits,
                               .settings = profile.settings},
                   .host = {.user = {geteuid(), getegid()},
                            .elsewhere = config.elsewhere,
                            .guest_program = child_of(programs_folder(), "keepup-guest")},
                   .home = GuestPath(sandbox_home)};
  if (is_remote) require_remote_profile(plan.profile, config.elsewhere);
  if (!is_remote && profile.limits.cpus >= static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN)))
    plan.profile.limits.cpus = 0;
  plan_setup(plan);
  plan.setup.outbound = wire::Outbound::hand_over;
  plan.setup.probe = true;
  return plan;
}

std::unique_ptr<RunningSandbox> start_probe(Supply& supply, const Backend& backend, const Configuration& config,
                                            bool is_trusted) {
  // There it takes the profile's own image, and the user's login.
  if (!config.elsewhere.empty() && !is_trusted)
    throw Error(
        cat("the profile ", config.profile.name, " is not trusted, so no sandbox is started on ", config.elsewhere),
        "answer the question of the next 'keepup run', or pass --trust");
  const SandboxPlan plan = empty_plan(config);
  return std::make_unique<RunningSandbox>(backend, plan, backend.obtain_image(plan, config.caller, {}),
                                          supply.state.owner());
}

}  // namespace

wire::EngineReport probe_backend(Supply& supply, const wire::Invocation& invocation) {
  Configuration config = load_configuration(invocation);
  const bool trusted = is_trusted(config, invocation, supply.state.database());
  if (!trusted) config.profile.runtime.clear();
  supply.backends.locate(config);
  const auto backend = supply.backends.get(config, BackendCache::Lookup::afresh);
  std::unique_ptr<RunningSandbox> started;
  try {
    started = start_probe(supply, *backend, config, trusted);
  } catch (const BlindEngine& finding) {
    supply.backends.note_blind_engine(config, finding);
    started = start_probe(supply, *backend, config, trusted);
  }
  const RunningSandbox& container = *started;
  const SandboxPlan plan = empty_plan(config);

  Strings unenforced = container.missing_features();
  wire::EngineDescription engine = backend->describe();
  engine.is_remote = plan.is_remote();
  if (engine.has_selinux)
    unenforced.emplace_back(
        "SELinux labels: containers run with label=disable, so that your files need no relabelling");
  if (!container.keeps_inodes() && !plan.is_remote())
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
