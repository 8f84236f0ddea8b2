#include "daemon/bypass.h"

namespace keepup {

void run_on_host(RunContext& run, const RunIdentity& identity, const Configuration& config) {
  const Profile& profile = config.profile;
  for (const Setting& setting : profile.settings) {
    if (setting.layer == Layer::flag && setting.key != "cwd" && setting.key != "policy" && setting.key != "approval" &&
        !setting.key.starts_with("env.")) {
      throw Error(cat(setting.place, " cannot be enforced when the sandbox is bypassed"), "drop one of the two");
    }
  }
  Environment environment = config.caller.environment;
  for (const auto& [name, value] : profile.variables) {
    if (profile.setting(cat("env.set.", name)).layer == Layer::flag) environment[name] = value;
  }
  if (run.launch.command.empty())
    run.launch.command = {environment.contains("SHELL") ? environment.at("SHELL") : "/bin/sh"};
  run.begin(identity, config, describe_bypass(profile));
  const LaunchStatus launch_status = admit_bypass(*run.gate, config, run.launch.command);
  if (launch_status != LaunchStatus::admitted) return run.refuse(launch_status, config);
  run.client->tell("warning: approvals and the sandbox are bypassed; the command runs directly on this machine");
  run.client->link().send(wire::RunOnHost{run.launch.command, to_entries(environment), config.caller.folder});
}

}  // namespace keepup
