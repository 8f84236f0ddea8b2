#include "backend/remote/pod_spec.h"

#include <cmath>

#include "backend/container_settings.h"
#include "backend/remote/remote_instance.h"
#include "plan/remote.h"
#include "plan/service_plan.h"
#include "profile/commands.h"

namespace keepup {
namespace {

constexpr const char* boot_volume = "boot";

std::int64_t whole_seconds(Duration time) { return std::chrono::ceil<std::chrono::seconds>(time).count(); }

// The node would fill in each $(NAME).
Strings literal_words(Strings words) {
  for (std::string& word : words) word = replace_all(word, "$", "$$");
  return words;
}

// A limit with no request would reserve all of it, and most sandboxes use little of theirs.
Json pod_resources(const Limits& limits) {
  constexpr std::int64_t usual_request = std::int64_t{64} << 20U;
  Json most = Json::object();
  if (limits.memory > 0) most.set("memory", cat(limits.memory));
  if (limits.cpus > 0) most.set("cpu", cat(std::llround(limits.cpus * 1000), 'm'));
  const std::int64_t memory = limits.memory > 0 ? std::min(limits.memory, usual_request) : usual_request;
  return Json::object({{"limits", most}, {"requests", Json::object({{"memory", cat(memory)}, {"cpu", "10m"}})}});
}

Json volume_mount(const std::string& volume, const std::string& place, bool is_writable, const std::string& part = {}) {
  Json mount = Json::object({{"name", volume}, {"mountPath", place}, {"readOnly", !is_writable}});
  return part.empty() ? mount : mount.set("subPath", part);
}

Json boot_mount(const std::string& part, const std::string& place, bool is_writable) {
  return volume_mount(boot_volume, place, is_writable, part.substr(1));
}

class PodBuilder {
 public:
  PodBuilder(const SandboxPlan& plan, const PodParts& parts) : plan_(plan), profile_(plan.profile), parts_(parts) {}

  Json build() {
    volumes_ = {Json::object({{"name", boot_volume}, {"emptyDir", Json::object()}})};
    first_ = {helper()};
    Json::List containers{sandbox()};
    for (const auto& [name, service] : profile_.services) {
      if (service.image.empty()) containers.push_back(with_guest(service_container(profile_, name), {}));
      if (!service.image.empty()) add_sidecar(name);
    }

    const KubernetesSettings& settings = profile_.kubernetes;
    Labels selector = settings.node_selector;
    selector.insert({{"kubernetes.io/os", "linux"}, {"kubernetes.io/arch", own_architecture()}});
    Strings names = service_names(profile_);
    names.emplace_back(sandbox_hostname);
    Json spec = Json::object(
        {{"restartPolicy", "Never"},
         {"activeDeadlineSeconds", whole_seconds(pod_deadline(plan_))},
         // Long enough for the cause of an eviction to be read.
         {"terminationGracePeriodSeconds", 2},
         {"automountServiceAccountToken", false},
         {"enableServiceLinks", false},
         {"hostname", sandbox_hostname},
         {"hostAliases", Json::List{Json::object({{"ip", "127.0.0.1"}, {"hostnames", names}})}},
         {"dnsPolicy", "None"},
         {"dnsConfig", Json::object({{"nameservers", Strings{wire::resolver_address}}})},
         {"nodeSelector", Json::object({selector.begin(), selector.end()})},
         {"securityContext", Json::object({{"seccompProfile", Json::object({{"type", "RuntimeDefault"}})}})},
         {"initContainers", first_},
         {"containers", containers},
         {"volumes", volumes_}});
    if (!settings.runtime_class.empty()) spec.set("runtimeClassName", settings.runtime_class);

    Labels labels = parts_.labels;
    labels["app.kubernetes.io/managed-by"] = "keepup";
    const Json metadata = Json::object({{"name", parts_.name},
                                        {"labels", Json::object({labels.begin(), labels.end()})},
                                        {"annotations", Json::object({{"keepup.profile", profile_.name}})}});
    return Json::object({{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", metadata}, {"spec", spec}});
  }

 private:
  Json container(const std::string& name, const std::string& image, Json security, Json::List mounts) const {
    return Json::object({{"name", name},
                         {"image", image},
                         {"imagePullPolicy", "IfNotPresent"},
                         {"resources", pod_resources(profile_.limits)},
                         {"securityContext", std::move(security)},
                         {"volumeMounts", std::move(mounts)}});
  }

  static Json confinement(const Strings& capabilities) {
    return Json::object({{"allowPrivilegeEscalation", false},
                         {"capabilities", Json::object({{"drop", Strings{"ALL"}}, {"add", capabilities}})}});
  }

  // For a container that runs keepup's own programs.
  Json own_security(const Strings& capabilities) const {
    const bool is_root = !plan_.setup.is_unprivileged;
    return confinement(is_root ? capabilities : Strings{})
        .set("readOnlyRootFilesystem", true)
        .set("runAsUser", is_root ? 0 : plan_.setup.uid)
        .set("runAsGroup", is_root ? 0 : plan_.setup.gid)
        .set("runAsNonRoot", !is_root);
  }

  Json memory_mount(const std::string& place, std::int64_t size) {
    const std::string name = cat("memory-", volumes_.size());
    Json folder = Json::object({{"medium", "Memory"}});
    if (size > 0) folder.set("sizeLimit", cat(size));
    volumes_.push_back(Json::object({{"name", name}, {"emptyDir", folder}}));
    return volume_mount(name, place, true);
  }

  // It gives up by itself when no daemon comes for it.
  Json helper() const {
    const std::string wait = cat("cd ", wire::boot_folder, "; until [ -s ", boot_marker,
                                 " ]; do sleep 0.02; done; read status < ", boot_marker, "; exit $$status");
    return container(helper_container, profile_.kubernetes.helper_image, own_security({"NET_ADMIN"}),
                     {volume_mount(boot_volume, wire::boot_folder, true)})
        .set("command", Strings{"sh", "-c", "timeout 300 sh -c \"$$0\"; exit", wait});
  }

  Json with_guest(const std::string& name, Json::List mounts) {
    mounts.push_back(boot_mount(wire::guest_program, wire::guest_program, false));
    for (const Bind& file : parts_.files)
      mounts.push_back(boot_mount(file.guest_path.str(), file.guest_path.str(), false));
    for (const PrivateFolder& folder : plan_.private_folders) {
      if (folder.path == plan_.home || !contains(plan_.setup.mount_points, folder.path.str()))
        mounts.push_back(memory_mount(folder.path.str(), folder.size));
    }
    mounts.push_back(memory_mount("/dev/shm", profile_.limits.shm));
    Strings capabilities = guest_capabilities(plan_, false);
    // A service shares the network, and gets no hold on it.
    if (name != sandbox_container)
      std::erase_if(capabilities, [](const std::string& one) { return one == "NET_ADMIN" || one == "NET_RAW"; });
    return container(name, profile_.image, own_security(capabilities), std::move(mounts))
        .set("command", Strings{wire::guest_program, "await-link"})
        .set("workingDir", "/");
  }

  Json sandbox() {
    Json::List mounts;
    if (!plan_.copies.empty()) mounts.push_back(boot_mount(wire::copies_folder, wire::copies_folder, true));
    for (std::size_t root = 0; root < plan_.copies.size(); ++root) {
      for (const GuestPath& place : plan_.copies[root].places)
        mounts.push_back(boot_mount(wire::copy_folder(root), place.str(), plan_.copies[root].is_writable()));
    }
    if (pod_has_cache(plan_)) {
      const Json claim = Json::object({{"claimName", profile_.kubernetes.cache_claim}});
      volumes_.push_back(Json::object({{"name", "cache"}, {"persistentVolumeClaim", claim}}));
      mounts.push_back(memory_mount(parent_of(wire::content_cache), 0));
      mounts.push_back(volume_mount("cache", wire::content_cache, true, content_cache_name(plan_)));
    }
    return with_guest(sandbox_container, std::move(mounts));
  }

  // The node starts each only when the one before it has passed its check, or has finished.
  void add_sidecar(const std::string& name) {
    const Service& service = profile_.services.at(name);
    if (!added_.insert(name).second) return;
    for (const std::string& other : service.depends_on) add_sidecar(other);

    Json security = confinement(image_service_capabilities());
    const Strings ids = split(service.user, ':');
    if (!ids.empty()) security.set("runAsUser", parse_integer(ids.front()).value_or(0));
    if (ids.size() > 1) security.set("runAsGroup", parse_integer(ids.back()).value_or(0));
    Json::List mounts{boot_mount(wire::guest_program, wire::guest_program, false),
                      memory_mount("/dev/shm", profile_.limits.shm)};
    for (const Bind& file : parts_.service_files.at(name))
      mounts.push_back(
          boot_mount(service_boot_folder(profile_, name).str() + file.guest_path.str(), file.guest_path.str(), true));
    Json::List variables;
    for (const auto& [key, value] : service.variables)
      variables.push_back(Json::object({{"name", key}, {"value", literal_words({value}).front()}}));

    Json sidecar = container(service_container(profile_, name), service.image, security, mounts).set("env", variables);
    if (!service.entrypoint.empty()) sidecar.set("command", literal_words(parse_arguments(service.entrypoint)));
    if (!service.command.empty()) sidecar.set("args", literal_words(parse_arguments(service.command)));
    if (!service.folder.empty()) sidecar.set("workingDir", service.folder);
    if (!service.runs_once) sidecar.set("restartPolicy", "Always");
    if (const Json probe = startup_probe(service); !probe.is_null() && !service.runs_once)
      sidecar.set("startupProbe", probe);
    first_.push_back(std::move(sidecar));
  }

  // The node cannot reach a port of the pod, so the check runs inside. The daemon is the one to give up.
  static Json startup_probe(const Service& service) {
    if (service.ready.empty() && service.ports.empty()) return {};
    Strings check{wire::guest_program, "await-ports"};
    for (const PortPair& ports : service.ports) check.push_back(cat(ports.inside));
    check.emplace_back("--");
    append_all(check, literal_words(parse_command(service.ready)));
    return Json::object({{"exec", Json::object({{"command", check}})},
                         {"periodSeconds", 1},
                         {"timeoutSeconds", 20},
                         {"failureThreshold", 1'000'000}});
  }

  const SandboxPlan& plan_;
  const Profile& profile_;
  const PodParts& parts_;
  Json::List volumes_;
  Json::List first_;
  std::set<std::string> added_;
};

}  // namespace

// A service's own name may have letters that a container's may not.
std::string service_container(const Profile& profile, const std::string& service) {
  return cat("service-", std::distance(profile.services.begin(), profile.services.find(service)));
}

GuestPath service_boot_folder(const Profile& profile, const std::string& service) {
  return GuestPath("/").child(service_container(profile, service));
}

// With no privileges, the guest could not put the cache out of a command's reach.
bool pod_has_cache(const SandboxPlan& plan) {
  return !plan.profile.kubernetes.cache_claim.empty() && !plan.setup.is_unprivileged && !plan.copies.empty();
}

Json pod_spec(const SandboxPlan& plan, const PodParts& parts) { return PodBuilder(plan, parts).build(); }

}  // namespace keepup
