#include "plan/home.h"

#include "base/path.h"
#include "plan/shell.h"

namespace keepup {
namespace {

// Git ignore patterns for the workspace's masks. Were git to add a mask, the commit would later overwrite the real file
// with an empty one.
std::string ignored_masks(const SandboxPlan& plan) {
  std::string text = "\n";
  for (const Mount& mount : plan.fence.mounts()) {
    if (mount.role != MountRole::mask || !mount.host_path.is_within(plan.workspace)) continue;
    text += '/';
    for (const char letter : relative_to(mount.host_path, plan.workspace)) {
      text += contains(std::string_view("*?[\\ "), letter) ? cat('\\', letter) : cat(letter == '\n' ? '?' : letter);
    }
    text += '\n';
  }
  return text;
}

// True for a path in the private home folder or /tmp that no mount covers.
bool is_private(const SandboxPlan& plan, const GuestPath& path) {
  return (path.is_beneath(plan.home) || path.is_beneath(GuestPath("/tmp"))) && plan.fence.mount_at(path) == nullptr;
}

void add_files(SandboxPlan& plan, const Caller& caller) {
  std::vector<wire::HomeEntry>& entries = plan.setup.home;
  for (const auto& [path, content] : plan.host.toolchain.files) entries.push_back({path, content});
  for (const auto& [path, content] : plan.host.toolchain.ignores)
    entries.push_back({path, content + ignored_masks(plan)});
  if (!plan.profile.instructions.empty())
    entries.push_back({plan.home.child(instructions_name).str(), plan.profile.instructions});
  if (plan.cache.empty()) return;
  Strings lasting(download_folders.begin(), download_folders.end());
  if (base_name(variable(caller.environment, "SHELL")) == "fish") lasting.emplace_back(fish_folder);
  for (const std::string& folder : lasting) {
    entries.push_back(
        {plan.home.child(folder).str(), cat(plan.cache.str(), "/keepup/", replace_all(folder, "/", "-")), true, true});
  }
}

void add_links(SandboxPlan& plan, const Caller& caller) {
  for (const auto& [on_host, target] : plan.host.toolchain.links) {
    const GuestPath path = same_path_inside(on_host);
    if (is_private(plan, path)) {
      plan.setup.home.push_back({path.str(), target, true});
    } else if (plan.uses_host_image() && plan.fence.mount_at(path) == nullptr) {
      plan.links[path] = target;
    }
  }
  if (plan.home.str() != sandbox_home) {
    // Where /home is itself a link, the link for `sandbox_home` has to be made in its target.
    const auto moved = plan.links.find(GuestPath("/home"));
    const std::string homes = moved == plan.links.end() ? "/home" : absolute_path(moved->second, "/");
    plan.links[GuestPath(homes).child(base_name(sandbox_home))] = plan.home.str();
    return;
  }
  // These links keep `~/project` meaning what it means outside.
  for (const Mount& mount : plan.fence.mounts()) {
    const bool outermost = plan.fence.mount_at(mount.guest_path.parent()) == nullptr;
    const HostPath path = same_path_on_host(mount.guest_path);
    if (outermost && !mount.is_kept_by_keepup() && is_within(path, caller.folders.home))
      plan.setup.home.push_back({plan.home.child(relative_to(path, caller.folders.home)).str(), path, true});
  }
}

// The folders on the way to a mount look like the host's, but a write there would vanish. It fails instead, unless
// tools expect to write there.
void add_folders_on_the_way(SandboxPlan& plan) {
  std::set<std::string> opened;
  std::set<std::string> sealed;
  const auto add = [&](const GuestPath& path, bool is_tool) {
    for (GuestPath above = path.parent(); !above.is_root(); above = above.parent()) {
      if (!is_private(plan, above) || above == plan.home) continue;
      (is_tools_place(above, plan.home) || (is_tool && above.is_beneath(plan.home)) ? opened : sealed)
          .insert(above.str());
    }
  };
  add(plan.home, false);
  for (const Mount& mount : plan.fence.mounts()) add(mount.guest_path, mount.role == MountRole::toolchain);
  std::erase_if(opened, [&](const std::string& folder) { return sealed.contains(folder); });
  plan.setup.opened_folders.assign(opened.begin(), opened.end());
  plan.setup.sealed_folders.assign(sealed.begin(), sealed.end());
}

}  // namespace

bool is_tools_place(const GuestPath& path, const GuestPath& home) {
  const std::string name = relative_to(path.str(), home.str());
  const auto is_near = [&](const char* folder) { return is_within(name, folder) || is_within(folder, name); };
  return path.is_beneath(home) && (name.starts_with('.') || std::ranges::any_of(download_folders, is_near));
}

void plan_home(SandboxPlan& plan, const Caller& caller) {
  if (!plan.fence.is_boundary()) {
    // Only the links at the top are not part of a mounted folder.
    for (const auto& link : plan.host.toolchain.links) {
      if (plan.uses_host_image() && parent_of(link.first) == "/")
        plan.links.emplace(same_path_inside(link.first), link.second);
    }
    return;
  }
  add_files(plan, caller);
  add_links(plan, caller);
  add_folders_on_the_way(plan);
  std::erase_if(plan.setup.home,
                [&](const wire::HomeEntry& entry) { return !is_private(plan, GuestPath(entry.path)); });
}

}  // namespace keepup
