#include "plan/plan.h"

#include "base/digest.h"
#include "base/path.h"
#include "plan/home.h"
#include "plan/variables.h"
#include "wire/codec.h"

namespace keepup {
namespace {

constexpr std::uint16_t first_route_port = 30400;

void plan_ports(SandboxPlan& plan) {
  const Profile& profile = plan.profile;
  if (!profile.routes.empty() && (profile.network == NetworkMode::none || !plan.fenced())) {
    throw Error(cat("the route '", profile.routes.begin()->first, "' needs a fenced sandbox with a network"),
                "use network mode gated, with sandbox read-only or workspace-write");
  }
  if (profile.network == NetworkMode::none || plan.shares_host_network()) return;
  for (const std::uint16_t port : profile.published_ports) {
    if (contains(profile.host_ports, port)) {
      throw Error(cat("port ", port, " is both published and a host port"),
                  "a port can lead one way only; drop one of the two");
    }
  }
  plan.setup.served_ports = profile.host_ports;
  const auto serve_next_port = [&] {
    std::uint16_t port = first_route_port;
    while (contains(plan.setup.served_ports, port) || contains(profile.published_ports, port)) ++port;
    return plan.setup.served_ports.emplace_back(port);
  };
  for (const auto& route : profile.routes) plan.route_ports[serve_next_port()] = route.first;
  const auto names_go_proxy = [](const HostPattern& host) {
    return !host.is_wildcard() && host.matches({go_proxy_host, 443});
  };
  if (profile.network == NetworkMode::gated && std::ranges::any_of(profile.allowed_hosts, names_go_proxy))
    plan.go_proxy_port = serve_next_port();
}

}  // namespace

bool SandboxPlan::git_is_open() const { return profile.fence == Fence::workspace_write && profile.watch_writes; }

std::string SandboxPlan::container_key() const {
  wire::Encoder key;
  const auto put_file = [&](const FileInfo& file) {
    key.put(file.device);
    key.put(file.inode);
    key.put(file.born_ns);
    // A file that was unlinked and linked back is the same inode, yet the mount over it is gone.
    key.put(file.is_folder() ? 0 : file.changed_ns);
  };
  for (const Mount& mount : mounts) {
    key.put(mount.host_path);
    key.put(mount.access);
    key.put(mount.role);
    put_file(mount.file);
  }
  put_file(host.files.at(host.guest_program));
  key.put(setup);
  key.put(profile.fence);
  key.put(watches_writes());
  key.put(
      cat(profile.image, '\n', profile.dockerfile, '\n', profile.runtime, '\n', name_of(profile.backend), '\n', home));
  for (const auto& [path, target] : links) key.put(Strings{path, target});
  for (const auto& [name, address] : profile.host_addresses) key.put(cat(name, ' ', address));
  for (const std::int64_t limit : {profile.limits.memory, profile.limits.pids, profile.limits.shm}) key.put(limit);
  key.put(profile.limits.cpus);
  return sha256_hex(key.take());
}

Json SandboxPlan::describe() const {
  Json::List listed;
  for (const Mount& mount : mounts) listed.push_back(mount.to_json());
  return Json::object({{"backend", name_of(profile.backend)},
                       {"profile", profile.name},
                       {"version", Json::or_null(profile.version)},
                       {"mode", name_of(profile.fence)},
                       {"approval", profile.approval.text()},
                       {"network", name_of(profile.network)},
                       {"container_id", Json()},
                       {"image", describe_image()},
                       {"image_id", Json()},
                       {"mounts", std::move(listed)},
                       {"limits", profile.limits.to_json()}});
}

Strings command_or_default(const Strings& command, const SandboxPlan& plan) {
  if (!command.empty()) return command;
  if (!plan.profile.command.empty()) return plan.profile.command;
  return {plan.variables.contains("SHELL") ? plan.variables.at("SHELL") : "/bin/sh"};
}

SandboxPlan plan_sandbox(Profile profile, const Site& site, HostFacts host) {
  SandboxPlan plan{.profile = std::move(profile), .host = std::move(host), .workspace = site.workspace};
  plan.home = plan.fenced() ? plan.host.private_home : site.folders.home;
  // The engine refuses more processors than the machine has, and all of them is no limit.
  if (plan.profile.limits.cpus >= plan.host.cpus) plan.profile.limits.cpus = 0;
  plan.mounts = plan_mounts(plan);
  if (const auto cache = std::ranges::find(plan.mounts, MountRole::cache, &Mount::role); cache != plan.mounts.end())
    plan.cache = cache->guest_path;
  const Mount* start = mount_holding(plan.mounts, plan.host.cwd);
  if (start == nullptr || start->role == MountRole::mask) {
    const std::string& place = plan.profile.setting("cwd").place;
    throw Error(cat(place, place.empty() ? "" : ": ", "the folder ", plan.host.cwd, " is hidden or not mounted"),
                "start in the workspace, or mount the folder with --readable");
  }
  plan_ports(plan);
  plan_setup(plan);
  plan_home(plan, site);
  plan.variables = plan_variables(plan, site);
  return plan;
}

void plan_setup(SandboxPlan& plan) {
  wire::Setup& setup = plan.setup;
  setup.uid = plan.host.user.uid;
  setup.gid = plan.host.user.gid;
  setup.groups = plan.host.user.groups;
  setup.fenced = plan.fenced();
  setup.home_folder = plan.home;
  setup.daemon_uid = plan.host.daemon_uid;
  setup.has_engine = plan.profile.backend == BackendKind::docker;
  setup.other_runtime = !plan.profile.runtime.empty();
  setup.most_pids = setup.has_engine ? 0 : plan.profile.limits.pids;
  // With no engine there is no bridge, so an open network is the gate with every connection let through.
  const bool has_route = plan.profile.network == NetworkMode::open && (setup.has_engine || !plan.fenced());
  setup.outbound = has_route                                   ? wire::Outbound::untouched
                   : plan.profile.network == NetworkMode::none ? wire::Outbound::refuse
                                                               : wire::Outbound::hand_over;
  for (const Mount& mount : plan.mounts) setup.mount_points.push_back(mount.guest_path);
}

}  // namespace keepup
