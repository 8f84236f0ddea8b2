#include "backend/container_settings.h"

#include <cmath>

namespace keepup {
namespace {

Json bind_mount(const std::string& host_path, const std::string& guest_path, Access access) {
  const bool read_only = access == Access::read_only;
  return Json::object({{"Type", "bind"},
                       {"Source", host_path},
                       {"Target", guest_path},
                       {"ReadOnly", read_only},
                       {"BindOptions", Json::object({{"NonRecursive", read_only}})}});
}

Json binds(const SandboxPlan& plan, const Staging& staging) {
  Json::List all{bind_mount(plan.host.guest_program, wire::guest_program, Access::read_only),
                 bind_mount(staging.link_folder(), wire::guest_folder, Access::read_only)};
  for (const Mount& mount : plan.mounts)
    all.push_back(bind_mount(staging.source_of(mount), mount.guest_path, mount.access));
  for (const auto& [inside, generated] : staging.etc_files()) {
    if (!contains(plan.setup.mount_points, inside)) all.push_back(bind_mount(generated, inside, Access::read_only));
  }
  return all;
}

Json private_folders(const SandboxPlan& plan, const Image& image) {
  Json folders = Json::object();
  // An image's volumes would be writable, on the host's disk, despite the read-only root.
  for (const std::string& volume : image.volumes) {
    if (!contains(plan.setup.mount_points, volume)) folders.set(volume, "ro");
  }
  if (!plan.fenced()) return folders;
  // These count as memory. Capped at half of it, a full one is a write error rather than a killed process.
  const std::int64_t memory = plan.profile.limits.memory;
  const std::string options = cat("rw,exec,nosuid,nodev", memory > 0 ? cat(",size=", memory / 2) : "");
  if (!contains(plan.setup.mount_points, "/tmp")) folders.set("/tmp", cat(options, ",mode=1777"));
  return folders.set(plan.home, cat(options, ",mode=755,uid=", plan.setup.uid, ",gid=", plan.setup.gid));
}

const char* network_mode(const SandboxPlan& plan) {
  if (plan.profile.network != NetworkMode::open) return "none";
  // Sharing the host's namespace would also expose its loopback services and abstract sockets.
  return plan.fenced() ? "bridge" : "host";
}

Json host_settings(const SandboxPlan& plan, const Image& image, const Staging& staging) {
  const Limits& limits = plan.profile.limits;
  // The guest needs these to set up, and drops them before the first command.
  Strings capabilities{"SETUID", "SETGID", "SETPCAP", "NET_BIND_SERVICE"};
  if (plan.setup.outbound != wire::Outbound::untouched) capabilities.emplace_back("NET_ADMIN");
  if (plan.setup.outbound == wire::Outbound::refuse) capabilities.emplace_back("NET_RAW");
  constexpr std::int64_t unlimited_shm = std::int64_t{1} << 40U;
  return Json::object({{"Mounts", binds(plan, staging)},
                       {"Tmpfs", private_folders(plan, image)},
                       {"ReadonlyRootfs", true},
                       {"CapDrop", Strings{"ALL"}},
                       {"CapAdd", capabilities},
                       {"SecurityOpt", Strings{"no-new-privileges"}},
                       {"NetworkMode", network_mode(plan)},
                       {"IpcMode", "private"},
                       {"Init", false},
                       {"LogConfig", Json::object({{"Type", "none"}})},
                       {"Memory", limits.memory},
                       {"MemorySwap", limits.memory},
                       {"PidsLimit", limits.pids},
                       {"NanoCpus", std::llround(limits.cpus * 1e9)},
                       {"ShmSize", limits.shm > 0 ? limits.shm : unlimited_shm}});
}

}  // namespace

Json container_settings(const SandboxPlan& plan, const Image& image, const Staging& staging, const Json& labels) {
  return Json::object({{"Image", image.id},
                       {"Entrypoint", Strings{wire::guest_program}},
                       {"Cmd", Strings{}},
                       {"User", "0:0"},
                       {"WorkingDir", "/"},
                       {"Hostname", sandbox_hostname},
                       {"Labels", labels},
                       {"Healthcheck", Json::object({{"Test", Strings{"NONE"}}})},
                       // Saves most of the start-up time. Podman ignores it, so NetworkMode is what closes the network.
                       {"NetworkDisabled", plan.profile.network != NetworkMode::open},
                       {"HostConfig", host_settings(plan, image, staging)}});
}

}  // namespace keepup
