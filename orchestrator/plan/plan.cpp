#include "plan/plan.h"

#include "digest/digest.h"
#include "plan/home.h"
#include "plan/logins.h"
#include "plan/mounts.h"
#include "plan/remote.h"
#include "plan/service_plan.h"
#include "plan/variables.h"
#include "profile/recipe.h"
#include "wire/codec.h"

namespace keepup {
namespace {

constexpr std::uint16_t first_route_port = 30400;

// The host's namespace also holds its loopback services and abstract sockets, so only full-access shares it.
bool shares_host_network(const SandboxPlan& plan) {
  return !plan.fence.is_boundary() && plan.profile.network == NetworkMode::open;
}

FencedPaths fenced_paths(const Profile& profile, const HostFacts& host) {
  Strings hidden = host.hidden_paths;
  append_all(hidden, host.toolchain.masked);
  append_all(hidden, host.own_folders);
  return {std::move(hidden), profile.hidden, host.guarded_paths, host.protected_paths};
}

void require_equal_ports(const Profile& profile) {
  for (const auto* list : {&profile.host_ports, &profile.published_ports}) {
    for (const PortPair& ports : *list) {
      if (ports.host != ports.inside)
        throw Error(cat("the ports ", ports.text(), " cannot be joined, as the sandbox shares the host's network"),
                    "use network mode gated");
    }
  }
}

void plan_ports(SandboxPlan& plan) {
  const Profile& profile = plan.profile;
  if (!profile.routes.empty() && (profile.network == NetworkMode::none || !plan.fence.is_boundary())) {
    throw Error(cat("the route '", profile.routes.begin()->first, "' needs a fenced sandbox with a network"),
                "use network mode gated, with sandbox read-only or workspace-write");
  }
  if (profile.network == NetworkMode::none) return;
  if (shares_host_network(plan)) return require_equal_ports(profile);
  const auto is_published = [&](std::uint16_t port) {
    return std::ranges::find(profile.published_ports, port, &PortPair::inside) != profile.published_ports.end();
  };
  for (const PortPair& ports : profile.host_ports) {
    if (is_published(ports.inside) || std::ranges::count(profile.published_ports, ports.host, &PortPair::host) > 0) {
      throw Error(cat("port ", ports.text(), " is both published and a host port"),
                  "a port can lead one way only; drop one of the two");
    }
    if (contains(plan.setup.served_ports, ports.inside))
      throw Error(cat("port ", ports.inside, " inside would lead to two host ports"), "drop one of the two");
    plan.setup.served_ports.push_back(ports.inside);
  }
  const auto serve_next_port = [&] {
    std::uint16_t port = first_route_port;
    while (contains(plan.setup.served_ports, port) || is_published(port)) ++port;
    return plan.setup.served_ports.emplace_back(port);
  };
  for (const auto& route : profile.routes) plan.route_ports[serve_next_port()] = route.first;
  const auto names_go_proxy = [](const HostPattern& host) {
    return !host.is_wildcard() && host.matches({go_proxy_host, 443});
  };
  if (profile.network == NetworkMode::gated && std::ranges::any_of(profile.allowed_hosts, names_go_proxy))
    plan.go_proxy_port = serve_next_port();
}

void plan_second_workspace(SandboxPlan& plan) {
  const GuestPath place(plan.profile.layout.workspace);
  if (place.empty() || place == same_path_inside(plan.workspace)) return;
  const auto overlaps = [&](const GuestPath& other) { return place.is_within(other) || other.is_within(place); };
  if (place != GuestPath("/tmp") && !overlaps(plan.home) && !overlaps(GuestPath("/etc")) &&
      std::ranges::none_of(plan.fence.mounts(), overlaps, &Mount::guest_path)) {
    plan.second_workspace = place;
  } else if (plan.profile.layout.starts_there) {
    plan.not_applied.push_back(cat(plan.profile.place_of("devcontainer.workspace_folder"),
                                   " is not applied: something else is mounted at ", place.str()));
  }
}

}  // namespace

std::optional<GuestPath> SandboxPlan::second_path(const GuestPath& path) const {
  if (second_workspace.empty() || !is_within(path.str(), workspace)) return std::nullopt;
  return GuestPath(second_workspace.str() + path.str().substr(workspace.str().size()));
}

std::string SandboxPlan::own_path(const std::string& inside) const {
  if (second_workspace.empty() || !is_within(inside, second_workspace.str())) return inside;
  return workspace.str() + inside.substr(second_workspace.str().size());
}

std::string SandboxPlan::start_folder(const std::string& folder) const {
  const GuestPath own = same_path_inside(folder);
  return (profile.layout.starts_there ? second_path(own).value_or(own) : own).str();
}

std::string SandboxPlan::shell() const { return variables.contains("SHELL") ? variables.at("SHELL") : "/bin/sh"; }

std::string SandboxPlan::container_key() const {
  wire::Encoder key;
  const auto put_file = [&](const FileInfo& file) {
    key.put(file.device);
    key.put(file.inode);
    key.put(file.born_ns);
    // A file that was unlinked and linked back is the same inode, yet the mount over it is gone.
    key.put(file.is_folder() ? 0 : file.changed_ns);
  };
  for (const Mount& mount : fence.mounts()) {
    key.put(mount.host_path.str());
    key.put(mount.access);
    key.put(mount.role);
    put_file(mount.file);
  }
  put_file(host.files.at(host.guest_program));
  key.put(setup);
  key.put(shell());
  key.put(profile.sandbox_mode);
  key.put(fence.holds_writes());
  key.put(cat(profile.image, '\n', profile.dockerfile, '\n', profile.runtime, '\n', name_of(profile.backend), '\n',
              home.str()));
  for (const auto& [path, target] : links) key.put(Strings{path.str(), target});
  for (const auto& [name, address] : profile.host_addresses) key.put(cat(name, ' ', address));
  for (const std::int64_t limit : {profile.limits.memory, profile.limits.pids, profile.limits.shm}) key.put(limit);
  key.put(profile.limits.cpus);
  key.put(profile.layout.user);
  key.put(service_names(profile));
  const KubernetesSettings& pod = profile.kubernetes;
  key.put(Strings{pod.runtime_class, pod.helper_image, pod.cache_claim});
  key.put(pod.node_selector);
  if (profile.backend == BackendKind::kubernetes) key.put(pod_deadline(*this).count());
  return sha256_hex(key.take());
}

Strings command_or_default(const Strings& command, const SandboxPlan& plan) {
  if (plan.profile.agent) {
    Strings words;
    for (const std::string& word : plan.profile.agent->command) {
      if (auto expanded = expand_variables(word, plan.variables)) words.push_back(std::move(*expanded));
    }
    append_all(words, command);
    if (!words.empty()) return words;
  }
  if (!command.empty()) return command;
  if (!plan.profile.command.empty()) return plan.profile.command;
  return {plan.shell()};
}

SandboxPlan plan_sandbox(Profile profile, const Caller& caller, HostFacts host) {
  SandboxPlan plan{.profile = std::move(profile), .host = std::move(host), .workspace = HostPath(caller.workspace)};
  const FenceMode mode = FenceMode::of(plan.profile);
  plan.home = mode.is_boundary() ? GuestPath(plan.host.private_home) : same_path_inside(caller.folders.home);
  // The engine refuses more processors than the machine has, and all of them is no limit.
  if (!plan.is_remote() && plan.profile.limits.cpus >= plan.host.cpus) plan.profile.limits.cpus = 0;
  plan.fence = Fence(mode, plan_mounts(plan.profile, plan.host, plan.workspace, plan.home),
                     fenced_paths(plan.profile, plan.host));
  for (const Mount& mount : plan.fence.mounts()) {
    if (mount.role == MountRole::cache) plan.cache = mount.guest_path;
  }
  if (plan.fence.mount_of(plan.host.cwd) == nullptr || plan.fence.is_masked(plan.host.cwd)) {
    const std::string& place = plan.profile.setting("cwd").place;
    throw Error(cat(place, place.empty() ? "" : ": ", "the folder ", plan.host.cwd, " is hidden or not mounted"),
                "start in the workspace, or mount the folder with --readable");
  }
  plan_second_workspace(plan);
  plan_forwarded_ports(plan);
  plan_ports(plan);
  plan_setup(plan);
  if (plan.is_remote()) plan_copies(plan);
  plan_home(plan, caller);
  plan_logins(plan, caller);
  plan.variables = plan_variables(plan, caller);
  return plan;
}

void plan_setup(SandboxPlan& plan) {
  // These count as memory. Capped at half of it, a full one gives a write error, and not a killed process.
  const std::int64_t size = plan.profile.limits.memory / 2;
  if (plan.fence.is_boundary()) plan.private_folders = {{GuestPath("/tmp"), "1777", size}, {plan.home, "755", size}};
  // Elsewhere, an open network is the gate with every connection let through, so that they leave from this machine.
  if (plan.profile.network == NetworkMode::open && !plan.is_remote())
    plan.network = shares_host_network(plan) ? NetworkNamespace::shared : NetworkNamespace::bridged;

  wire::Setup& setup = plan.setup;
  setup.uid = plan.host.user.uid;
  setup.gid = plan.host.user.gid;
  if (!plan.is_remote()) setup.groups = plan.host.user.groups;
  setup.fenced = plan.fence.is_boundary();
  setup.is_remote = plan.is_remote();
  setup.home_folder = plan.home.str();
  setup.daemon_uid = plan.is_remote() ? 0 : plan.host.daemon_uid;
  setup.has_engine = plan.profile.backend != BackendKind::process;
  setup.other_runtime = !plan.profile.runtime.empty() || (plan.profile.backend == BackendKind::kubernetes &&
                                                          !plan.profile.kubernetes.runtime_class.empty());
  setup.most_pids = setup.has_engine ? 0 : plan.profile.limits.pids;
  // With no engine there is no bridge, so an open network is the gate with every connection let through.
  const bool has_route =
      plan.network == NetworkNamespace::shared || (plan.network == NetworkNamespace::bridged && setup.has_engine);
  setup.outbound = has_route                                   ? wire::Outbound::untouched
                   : plan.profile.network == NetworkMode::none ? wire::Outbound::refuse
                                                               : wire::Outbound::hand_over;
  plan.has_resolver = !has_route;
  for (const Mount& mount : plan.fence.mounts()) setup.mount_points.push_back(mount.guest_path.str());
  for (const Mount& mount : plan.fence.mounts()) {
    if (const auto second = plan.second_path(mount.guest_path)) setup.mount_points.push_back(second->str());
  }
  setup.links_kept_home = contains(setup.mount_points, wire::kept_home);
}

}  // namespace keepup
