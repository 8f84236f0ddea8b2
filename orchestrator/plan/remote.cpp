#include "plan/remote.h"

#include "base/error.h"
#include "base/utf8.h"
#include "host/docker_config.h"

namespace keepup {
namespace {

constexpr std::size_t most_copied_folders = 64;

[[noreturn]] void refuse_setting(const Profile& profile, const char* key, const std::string& why, const char* remedy) {
  const Setting& setting = profile.setting(key);
  throw Error(cat(setting.place.empty() ? "" : cat(setting.place, ": "), key, ' ', setting.value, ' ', why), remedy);
}

void require_pod_services(const Profile& profile) {
  for (const auto& [name, service] : profile.services) {
    const std::string subject =
        cat(profile.place_of(cat("services.", name, '.')), ": on Kubernetes, the service '", name);
    const auto is_number = [](const std::string& part) { return parse_integer(part).has_value(); };
    if (!std::ranges::all_of(split(service.user, ':'), is_number))
      throw Error(cat(subject, "' cannot have the user '", service.user, "'"), "give the user's number");
    for (const std::string& other : service.image.empty() ? Strings{} : service.depends_on) {
      if (profile.services.at(other).image.empty())
        throw Error(cat(subject, "' starts before '", other, "', and cannot depend on it"), "give both an image");
    }
  }
}

}  // namespace

void locate_engine(Configuration& config) {
  if (config.profile.backend == BackendKind::kubernetes) config.elsewhere = "Kubernetes";
  if (config.profile.backend != BackendKind::docker) return;
  if (const EngineAddress address = find_engine(config.caller.environment); !address.is_local())
    config.elsewhere = cat("the engine at ", address.url);
}

void require_remote_profile(const Profile& profile, const std::string& elsewhere) {
  const std::string not_there = cat("cannot be used on ", elsewhere);
  if (profile.uses_host_image()) {
    throw Error(cat("the host's toolchain ", not_there),
                "name an image with --image or a profile's 'image', or use --backend process");
  }
  if (profile.sandbox_mode == SandboxMode::full_access)
    refuse_setting(profile, "sandbox", not_there, "use workspace-write, or an engine on this machine");
  if (!profile.writable.empty()) {
    refuse_setting(profile, "additional_directories", cat(not_there, ", where only the workspace's changes come back"),
                   "make it --readable, or write in the workspace under workspace-write");
  }
  if (profile.backend != BackendKind::kubernetes) return;
  if (!profile.dockerfile.empty())
    refuse_setting(profile, "dockerfile", not_there, "build and push the image, and name it with 'image'");
  if (!profile.runtime.empty()) refuse_setting(profile, "runtime", not_there, "use kubernetes.runtime_class");
  require_pod_services(profile);
}

void plan_copies(SandboxPlan& plan) {
  const Profile& profile = plan.profile;
  // keepup's own folder for the sandbox comes first. The back end knows where that is on the host.
  plan.copies = {{.places = {GuestPath(wire::guest_folder)}}};
  for (const Mount& mount : plan.fence.mounts()) {
    if (mount.role == MountRole::mask) continue;
    if (const std::string& path = mount.guest_path.str(); valid_utf8_length(path) != path.size())
      throw Error(cat(path, " cannot be named to ", plan.host.elsewhere, ", as it is not UTF-8"), "rename it");
    if (!mount.is_kept_by_keepup() && !mount.file.is_folder()) {
      if (mount.role == MountRole::extra) {
        throw Error(cat(profile.setting("readable_directories", mount.host_path).place, ": ", mount.host_path,
                        " is a single file, and only folders are copied to ", plan.host.elsewhere),
                    "name a folder that holds it");
      }
      if (mount.role == MountRole::toolchain && mount.file.is_regular()) plan.copied_files.push_back(mount.host_path);
      continue;
    }
    CopiedFolder& copy =
        plan.copies.emplace_back(CopiedFolder{mount.host_path, {mount.guest_path}, mount.access, mount.role});
    if (const auto second = plan.second_path(mount.guest_path)) copy.places.push_back(*second);
  }
  if (plan.copies.size() > most_copied_folders) {
    throw Error(cat("more than ", most_copied_folders, " folders would be copied to ", plan.host.elsewhere),
                "name fewer readable and private directories");
  }
  for (CopiedFolder& outer : plan.copies) {
    plan.setup.copies.push_back(outer.is_writable() ? 1 : 0);
    for (const CopiedFolder& inner : plan.copies) {
      if (inner.places.front().is_beneath(outer.places.front()))
        outer.covered.insert(child_of(".", relative_to(inner.places.front().str(), outer.places.front().str())));
    }
  }
  if (profile.caches && profile.setting("caches").layer != Layer::built_in)
    plan.not_applied.push_back(cat(profile.setting("caches").place, ": caches are not kept on ", plan.host.elsewhere));
}

// A spare may wait, images may be pulled and the workspace sent, before the command's own time begins.
Duration pod_deadline(const SandboxPlan& plan) {
  constexpr Duration before_and_after = std::chrono::minutes(15);
  constexpr Duration usual = std::chrono::hours(24);
  const Duration timeout = plan.profile.limits.timeout;
  if (plan.profile.kubernetes.deadline.count() > 0) return plan.profile.kubernetes.deadline;
  return plan.is_named || timeout.count() == 0 ? usual : timeout + before_and_after;
}

}  // namespace keepup
