#include "profile/project/setup_profile.h"

#include "profile/keys.h"

namespace keepup {

Profile setup_profile(Profile profile, const Caller& caller) {
  if (profile.network == NetworkMode::none && !profile.setup.allowed_hosts.empty()) {
    profile.network = NetworkMode::gated;
    // These meant nothing with no network, and must not come to life.
    profile.allowed_hosts.clear();
    profile.host_ports.clear();
    profile.credentials.clear();
    std::erase_if(profile.settings, [](const Setting& setting) { return setting.key == "network.allowed_domains"; });
  }
  for (const Setting& setting : std::vector(profile.settings)) {
    if (setting.key != "setup.allowed_domains") continue;
    append_all(profile.allowed_hosts, parse_hosts(setting.value));
    profile.settings.push_back(setting);
    profile.settings.back().key = "network.allowed_domains";
  }
  // Nothing of a staged run may reach the workspace unread.
  if (std::exchange(profile.stage, false)) {
    profile.sandbox_mode = SandboxMode::read_only;
    profile.watch_writes = false;
    std::erase_if(profile.writable, [&](const std::string& folder) { return caller.in_workspace(folder); });
  }
  if (!profile.setup.has_services) profile.services.clear();
  profile.published_ports.clear();
  profile.agent.reset();
  profile.limits.output = 0;
  profile.cwd = caller.workspace;
  return profile;
}

}  // namespace keepup
