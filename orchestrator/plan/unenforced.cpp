#include "plan/unenforced.h"

#include "base/path.h"

namespace keepup {
namespace {

const Mount* writable_mount_reached(const std::string& pattern, const Fence& fence) {
  const auto is_open = [](const Mount& mount) {
    return mount.is_writable() && !mount.is_kept_by_keepup() && mount.role != MountRole::git &&
           mount.role != MountRole::stage;
  };
  const std::string fixed = fixed_part(pattern);
  if (const Mount* holder = fence.mount_of(fixed); holder != nullptr && is_open(*holder)) return holder;
  const auto beneath = std::ranges::find_if(fence.mounts(), [&](const Mount& mount) {
    return is_open(mount) && is_within(mount.host_path, fixed) && may_reach(pattern, mount.host_path);
  });
  return beneath == fence.mounts().end() ? nullptr : &*beneath;
}

}  // namespace

Strings unenforced_rules(const Policy& policy, const SandboxPlan& plan) {
  Strings lines;
  for (const Rule& rule : policy.rules) {
    if (rule.effect == Effect::allow) continue;

    const auto add = [&](const std::string& why) {
      lines.push_back(cat("the rule ", rule.name(), " is not enforced", why));
    };
    if (needs_network(rule.kind) && plan.profile.network == NetworkMode::open)
      add(cat(": the network is open, so ", rule.pattern, " can be reached; use network mode gated"));
    if (rule.kind == CrossingKind::push && plan.profile.ssh_agent)
      add(" over ssh, where a push cannot be told from a fetch; use a credential in place of --ssh-agent");
    const Mount* mount = rule.kind == CrossingKind::file_write && !plan.is_remote()
                             ? writable_mount_reached(rule.pattern, plan.fence)
                             : nullptr;
    if (mount == nullptr) continue;
    add(cat(" for ", relative_to(rule.pattern, plan.workspace), ": ", mount->host_path,
            " is writable, and there a rule holds only a plain path that exists when the sandbox starts"));
  }
  return lines;
}

}  // namespace keepup
