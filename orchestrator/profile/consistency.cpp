#include "profile/consistency.h"

#include "base/path.h"
#include "profile/project/consistency.h"

namespace keepup {

void check_consistency(const Profile& profile) {
  if (profile.agent && profile.sandbox_mode == SandboxMode::full_access) {
    throw Error(
        cat(profile.setting("sandbox").place, ": full-access is no fence, and keepup agent turns the agent's own off"),
        "use sandbox workspace-write, with --writable for more folders");
  }
  for (const auto& [name, route] : profile.routes) {
    const std::string subject = cat(profile.place_of(cat("routes.", name, '.')), ": the route '", name, "' ");
    if (route.upstream.empty() || route.secret.empty() || route.base_url_env.empty()) {
      throw Error(cat(subject, "is incomplete"), "give it 'upstream', 'secret' and 'base_url_env'");
    }
    if (route.budget.max_budget_usd > 0 && route.input_price + route.output_price <= 0) {
      throw Error(cat(subject, "has max_budget_usd but no prices"),
                  "add 'prices: {input: N, output: N}', in dollars a million tokens");
    }
  }

  check_setup(profile);
  check_services(profile);
  if (!profile.instructions_file.empty() && path_matches_any(profile.hidden, profile.instructions_file)) {
    throw Error(cat(profile.setting("instructions").place, ": ", profile.instructions_file, " is hidden"),
                "name another file");
  }
  if (profile.backend == BackendKind::process) {
    for (const char* key : {"image", "dockerfile", "runtime"}) {
      const Setting& setting = profile.setting(key);
      if (!setting.value.empty() && setting.value != host_image)
        throw Error(cat(setting.place, ": ", key, ' ', setting.value, " needs an engine"),
                    "the process back end uses the host's toolchain; drop it, or use --backend docker");
    }
  }
  if (profile.network == NetworkMode::open && (!profile.denied_hosts.empty() || profile.limits.egress > 0)) {
    const Setting& setting = profile.setting(profile.denied_hosts.empty() ? "limits.egress" : "network.denied_domains");
    throw Error(cat(setting.place, ": ", setting.key, " cannot be enforced on an open network"),
                "use network mode gated");
  }
}

}  // namespace keepup
