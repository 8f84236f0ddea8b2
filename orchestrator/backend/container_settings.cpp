#include "backend/container_settings.h"

#include <cmath>

#include "backend/seccomp.h"
#include "base/json.h"
#include "plan/service_plan.h"

namespace keepup {
namespace {

// Podman joins a mount's fields with bare commas. Its older form takes those, but no colon.
bool needs_short_form(const Bind& bind, const EngineTraits& engine) {
  const std::string paths = bind.host_path.str() + bind.guest_path.str();
  if (!engine.is_podman || paths.find_first_of(",\"\n") == std::string::npos) return false;
  if (!contains(paths, ':')) return true;
  throw Error(cat("Podman cannot mount ", bind.guest_path.str(), ", whose name has both a colon and a comma or quote"),
              "rename it, or use --backend process");
}

Json private_folders(const SandboxPlan& plan, const Image& image, const EngineTraits& engine) {
  const char* starts_empty = engine.is_podman ? ",notmpcopyup" : "";
  Json folders = Json::object();
  if (plan.setup.keeps_user) return folders;
  // An image's volumes would be writable, on the host's disk, despite the read-only root.
  for (const std::string& volume : image.volumes) {
    if (!contains(plan.setup.mount_points, volume)) folders.set(volume, cat("ro", starts_empty));
  }
  for (const auto& [path, mode, size] : plan.private_folders) {
    if (path != plan.home && contains(plan.setup.mount_points, path.str())) continue;
    folders.set(path.str(),
                cat("rw,exec,nosuid,nodev", starts_empty, size > 0 ? cat(",size=", size) : "", ",mode=", mode));
  }
  if (!plan.copies.empty()) folders.set(parent_of(wire::content_cache), "rw,mode=755");
  return folders;
}

Strings service_capabilities(const SandboxPlan& plan, const Image& image) {
  const std::string& own = plan.profile.services.at(plan.service).user;
  const std::string& user = own.empty() ? image.user : own;
  if (!contains(std::array{"", "0", "root"}, user.substr(0, user.find(':')))) return {};
  return image_service_capabilities();
}

std::string network_mode(const SandboxPlan& plan) {
  if (plan.network == NetworkNamespace::joined) return cat("container:", plan.joined_network);
  if (plan.network == NetworkNamespace::closed) return "none";
  return plan.network == NetworkNamespace::bridged ? "bridge" : "host";
}

Json host_settings(const SandboxPlan& plan, const Image& image, const EngineTraits& engine) {
  const Limits& limits = plan.profile.limits;
  constexpr std::int64_t unlimited_shm = std::int64_t{1} << 40U;
  return Json::object(
      {{"Tmpfs", private_folders(plan, image, engine)},
       {"Runtime", plan.profile.runtime},
       // With ids remapped by the engine, no file would be the caller's.
       {"UsernsMode", "host"},
       {"ReadonlyRootfs", !plan.setup.keeps_user},
       // So a killed daemon leaves neither a service's container nor its volumes.
       {"AutoRemove", !plan.service.empty()},
       {"CapDrop", Strings{"ALL"}},
       {"CapAdd", plan.setup.keeps_user ? service_capabilities(plan, image)
                                        : guest_capabilities(plan, engine.is_rootless && !plan.is_remote())},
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

// A local container gets its names from mounted files. Podman takes its resolver from the image.
Json remote_host_settings(const SandboxPlan& plan, const EngineTraits& engine) {
  constexpr std::int64_t period = 100'000;
  // Unlike NanoCpus, a quota may be more than the machine has, and this one's processors are not known.
  Json settings = Json::object({{"UsernsMode", ""}, {"NanoCpus", 0}});
  if (const double cpus = plan.profile.limits.cpus; cpus > 0)
    settings.set("CpuPeriod", period).set("CpuQuota", std::llround(cpus * period));
  if (plan.network == NetworkNamespace::joined) return settings;
  Strings names{cat(sandbox_hostname, ":127.0.0.1")};
  for (const std::string& name : service_names(plan.profile)) names.push_back(cat(name, ":127.0.0.1"));
  settings.set("ExtraHosts", names);
  return engine.is_podman ? settings
                          : settings.set("Dns", Strings{wire::resolver_address}).set("DnsSearch", Strings{"."});
}

}  // namespace

Json bind_mounts(const SandboxPlan& plan, const RuntimeFolder& runtime, const EngineTraits& engine) {
  Json::List mounts;
  Strings short_forms;
  std::vector<Bind> wanted = runtime.binds(plan);
  // Under a read-only root, Podman would cover /var/tmp with a tmpfs and copy the host's files into it.
  if (engine.is_podman && contains(plan.host.whole_filesystem, "/var") && best_effort::is_folder("/var/tmp"))
    wanted.push_back({HostPath("/var/tmp"), GuestPath("/var/tmp"), Access::read_write});
  for (const Bind& planned : wanted) {
    const Bind bind = runtime.in_utf8(planned);
    const bool read_only = bind.access == Access::read_only;
    if (needs_short_form(bind, engine)) {
      short_forms.push_back(cat(bind.host_path, ':', bind.guest_path.str(), read_only ? ":ro" : ":rw"));
      continue;
    }
    mounts.push_back(Json::object({{"Type", "bind"},
                                   {"Source", bind.host_path.str()},
                                   {"Target", bind.guest_path.str()},
                                   {"ReadOnly", read_only}}));
    // A rootless engine may not leave out what is mounted beneath a folder; the plan binds each of those by itself.
    // Podman 4 takes this option for true whatever its value.
    if (read_only && !engine.is_rootless) mounts.back().set("BindOptions", Json::object({{"NonRecursive", true}}));
  }
  return Json::object({{"Mounts", std::move(mounts)}, {"Binds", short_forms}});
}

Strings image_service_capabilities() {
  return {"CHOWN", "DAC_OVERRIDE", "FOWNER", "SETUID", "SETGID", "KILL", "NET_BIND_SERVICE"};
}

Strings security_options(const SandboxPlan& plan, const Strings& of_engine, const RuntimeFolder& runtime,
                         const EngineTraits& engine) {
  Strings options{"no-new-privileges"};
  // SELinux would refuse the container keepupd's socket and the user's files, and relabelling would rewrite those.
  if (engine.is_podman || contains(of_engine, "name=selinux")) options.emplace_back("label=disable");
  const std::string profile = engine_seccomp_profile(engine.is_rootless && !plan.is_remote());
  // Podman takes a path, which is of no use on another machine, and Docker the text. A profile that Docker's
  // administrator chose is left in force.
  if (engine.is_podman) {
    if (!plan.is_remote()) options.push_back(cat("seccomp=", runtime.keep_file("seccomp.json", profile)));
  } else if (contains(of_engine, "name=seccomp,profile=default") ||
             contains(of_engine, "name=seccomp,profile=builtin")) {
    options.push_back(cat("seccomp=", profile));
  }
  return options;
}

std::string container_settings(const SandboxPlan& plan, const Image& image, const ContainerParts& parts,
                               const EngineTraits& engine) {
  const bool is_remote = plan.is_remote();
  Json host = host_settings(plan, image, engine).merge(parts.mounts).set("SecurityOpt", parts.security);
  if (is_remote) host.merge(remote_host_settings(plan, engine));
  return Json::object({{"Image", image.id},
                       {"Entrypoint", Strings{wire::guest_program}},
                       {"Cmd", is_remote ? Strings{"attached"} : Strings{}},
                       // With these, the guest's stdin ends when the daemon's connection does.
                       {"OpenStdin", is_remote},
                       {"StdinOnce", is_remote},
                       {"User", plan.setup.keeps_user ? plan.profile.services.at(plan.service).user : "0:0"},
                       {"StopSignal", "SIGKILL"},
                       {"WorkingDir", "/"},
                       {"Hostname", plan.service.empty() ? sandbox_hostname : ""},
                       {"Healthcheck", Json::object({{"Test", Strings{"NONE"}}})},
                       // Saves most of the start-up time. Podman ignores it, so NetworkMode is what closes the network.
                       {"NetworkDisabled", plan.network == NetworkNamespace::closed && !is_remote},
                       {"HostConfig", std::move(host)},
                       {"Labels", Json::object({parts.labels.begin(), parts.labels.end()})}})
      .dump();
}

}  // namespace keepup
