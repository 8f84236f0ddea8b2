#include "plan/service_plan.h"

#include "plan/home.h"
#include "plan/variables.h"

namespace keepup {
namespace {

Profile service_profile(const Profile& served, const std::string& name) {
  const Service& service = served.services.at(name);
  Profile profile{.name = served.name,
                  .sandbox_mode = served.sandbox_mode == SandboxMode::full_access && service.image.empty()
                                      ? SandboxMode::full_access
                                      : SandboxMode::read_only,
                  .network = served.network,
                  .host_addresses = served.host_addresses,
                  .variables = service.variables,
                  .image = service.image,
                  .services = served.services,
                  .backend = served.backend,
                  .kubernetes = served.kubernetes,
                  .limits = served.limits,
                  .settings = served.settings};
  if (service.image.empty()) {
    std::tie(profile.image, profile.dockerfile, profile.build) =
        std::tie(served.image, served.dockerfile, served.build);
  } else {
    profile.settings.push_back({"image", service.image, served.setting(cat("services.", name, ".image")).place});
  }
  return profile;
}

// The toolchain and the profile's readable folders, with what is hidden in them still hidden.
std::vector<Mount> toolchain_mounts(const SandboxPlan& served) {
  std::vector<Mount> mounts;
  for (const Mount& mount : served.fence.mounts()) {
    const auto holds_it = [&](const Mount& outer) { return mount.guest_path.is_beneath(outer.guest_path); };
    const bool is_readable = mount.role == MountRole::extra && !mount.is_writable();
    if (!served.fence.is_boundary() || mount.role == MountRole::toolchain || is_readable ||
        (mount.role == MountRole::mask && std::ranges::any_of(mounts, holds_it)))
      mounts.push_back(mount);
  }
  return mounts;
}

}  // namespace

SandboxPlan plan_service(const SandboxPlan& served, const std::string& name, const Caller& caller,
                         std::string network) {
  const Service& service = served.profile.services.at(name);
  const bool has_image = !service.image.empty();
  SandboxPlan plan{.profile = service_profile(served.profile, name),
                   .host = served.host,
                   .workspace = served.workspace,
                   .home = served.home};
  plan.fence = Fence(FenceMode::of(plan.profile),
                     has_image || served.is_remote() ? std::vector<Mount>{} : toolchain_mounts(served));
  plan_setup(plan);
  plan.service = name;
  plan.network = NetworkNamespace::joined;
  plan.joined_network = std::move(network);
  plan.setup.outbound = wire::Outbound::untouched;
  plan.has_resolver = served.has_resolver;
  plan.setup.keeps_user = has_image;
  if (has_image) {
    plan.private_folders.clear();
    plan.variables = service.variables;
    return plan;
  }
  plan_home(plan, caller);
  plan.variables = plan_variables(plan, caller);
  return plan;
}

Strings service_names(const Profile& profile) {
  Strings names;
  for (const auto& [name, service] : profile.services) {
    names.push_back(name);
    append_all(names, service.aliases);
  }
  return names;
}

void plan_forwarded_ports(SandboxPlan& plan) {
  const Profile& profile = plan.profile;
  std::vector<PortPair> all;
  for (const auto& service : profile.services) append_all(all, service.second.ports);
  for (const PortPair& ports : all) {
    const auto is_listened_on = [&](const std::vector<PortPair>& list) {
      return std::ranges::count(list, ports.host, &PortPair::inside) > 0;
    };
    if (is_listened_on(all) || is_listened_on(profile.host_ports) || is_listened_on(profile.published_ports)) continue;
    if (plan.forwarded_ports.emplace(ports.host, ports.inside).second) plan.setup.served_ports.push_back(ports.host);
  }
}

}  // namespace keepup
