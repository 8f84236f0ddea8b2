#include "plan/home.h"

#include "base/path.h"

namespace keepup {
namespace {

// Were git to add a mask, the commit would later overwrite the real file with an empty one.
std::string ignored_masks(const SandboxPlan& plan) {
  std::string text = "\n";
  for (const Mount& mount : plan.mounts) {
    if (mount.role != MountRole::mask || !is_within(mount.guest_path, plan.workspace)) continue;
    text += '/';
    for (const char letter : relative_to(mount.guest_path, plan.workspace)) {
      text += contains(std::string_view("*?[\\ "), letter) ? cat('\\', letter) : cat(letter == '\n' ? '?' : letter);
    }
    text += '\n';
  }
  return text;
}

// True in the two folders that the guest can write, outside what is mounted there.
bool is_private(const SandboxPlan& plan, const std::string& path) {
  return (is_beneath(path, plan.home) || is_beneath(path, "/tmp")) && mount_holding(plan.mounts, path) == nullptr;
}

void add_files(SandboxPlan& plan) {
  std::vector<wire::HomeEntry>& entries = plan.setup.home;
  for (const auto& [path, content] : plan.host.toolchain.files) entries.push_back({path, content});
  for (const auto& [path, content] : plan.host.toolchain.ignores)
    entries.push_back({path, content + ignored_masks(plan)});
  if (!plan.profile.instructions.empty())
    entries.push_back({child_of(plan.home, instructions_name), plan.profile.instructions});
  for (const char* folder : download_folders) {
    if (plan.cache.empty()) break;
    entries.push_back(
        {child_of(plan.home, folder), cat(plan.cache, "/keepup/", replace_all(folder, "/", "-")), true, true});
  }
}

void add_links(SandboxPlan& plan, const Site& site) {
  for (const auto& [path, target] : plan.host.toolchain.links) {
    if (is_private(plan, path)) {
      plan.setup.home.push_back({path, target, true});
    } else if (plan.uses_host_image() && mount_holding(plan.mounts, path) == nullptr) {
      plan.links[path] = target;
    }
  }
  if (plan.home != sandbox_home) {
    // Where /home is itself a link, the name has to be made at the far end.
    const auto moved = plan.links.find("/home");
    const std::string homes = moved == plan.links.end() ? "/home" : absolute_path(moved->second, "/");
    plan.links[child_of(homes, base_name(sandbox_home))] = plan.home;
    return;
  }
  // These links keep `~/project` meaning what it means outside.
  for (const Mount& mount : plan.mounts) {
    const bool outermost = mount_holding(plan.mounts, parent_of(mount.guest_path)) == nullptr;
    if (outermost && mount.role != MountRole::cache && is_within(mount.guest_path, site.folders.home)) {
      plan.setup.home.push_back(
          {child_of(plan.home, relative_to(mount.guest_path, site.folders.home)), mount.guest_path, true});
    }
  }
}

// The folders on the way to a mount look like the host's, but a write there would vanish. It fails instead, unless
// tools expect to write there.
void add_folders_on_the_way(SandboxPlan& plan) {
  std::set<std::string> opened;
  std::set<std::string> sealed;
  const auto add = [&](const std::string& path, bool is_tool) {
    for (std::string above = parent_of(path); above != "/"; above = parent_of(above)) {
      if (!is_private(plan, above) || above == plan.home) continue;
      (is_tools_place(above, plan.home) || (is_tool && is_beneath(above, plan.home)) ? opened : sealed).insert(above);
    }
  };
  add(plan.home, false);
  for (const Mount& mount : plan.mounts) add(mount.guest_path, mount.role == MountRole::toolchain);
  std::erase_if(opened, [&](const std::string& folder) { return sealed.contains(folder); });
  plan.setup.opened_folders.assign(opened.begin(), opened.end());
  plan.setup.sealed_folders.assign(sealed.begin(), sealed.end());
}

}  // namespace

bool is_tools_place(const std::string& path, const std::string& home) {
  const std::string name = relative_to(path, home);
  const auto is_near = [&](const char* folder) { return is_within(name, folder) || is_within(folder, name); };
  return is_beneath(path, home) && (name.starts_with('.') || std::ranges::any_of(download_folders, is_near));
}

void plan_home(SandboxPlan& plan, const Site& site) {
  if (!plan.fenced()) {
    // Only the links at the top are not part of a mounted folder.
    for (const auto& link : plan.host.toolchain.links) {
      if (plan.uses_host_image() && parent_of(link.first) == "/") plan.links.insert(link);
    }
    return;
  }
  add_files(plan);
  add_links(plan, site);
  add_folders_on_the_way(plan);
  std::erase_if(plan.setup.home, [&](const wire::HomeEntry& entry) { return !is_private(plan, entry.path); });
}

}  // namespace keepup
