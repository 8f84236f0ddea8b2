#include "plan/home.h"

#include "base/path.h"

namespace keepup {
namespace {

// Tools that keep their downloads outside ~/.cache.
constexpr std::array cache_folders{".npm",           ".cargo/registry", ".cargo/git",
                                   ".m2/repository", ".gradle/caches",  "go/pkg"};

// A gc in the background would be killed with the sandbox, and other worktrees are not mounted, so they look deleted.
std::string git_config(const GitPreferences& preferences) {
  std::string text = "[safe]\n\tdirectory = *\n[gc]\n\tautoDetach = false\n\tworktreePruneExpire = never\n";
  for (const auto& [key, value] : preferences.settings) {
    const std::string quoted = replace_all(replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n");
    text += cat('[', key.substr(0, key.find('.')), "]\n\t", key.substr(key.find('.') + 1), " = \"", quoted, "\"\n");
  }
  return text;
}

// Were git to add a mask, the commit would later overwrite the real file with an empty one.
std::string git_ignore(const SandboxPlan& plan) {
  std::string text = cat(plan.host.git_preferences.ignore, '\n');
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

}  // namespace

std::vector<wire::HomeEntry> plan_home(const SandboxPlan& plan, const Site& site) {
  std::vector<wire::HomeEntry> entries{{child_of(plan.home, ".gitconfig"), git_config(plan.host.git_preferences)},
                                       {child_of(plan.home, ".config/git/ignore"), git_ignore(plan)}};
  if (!plan.profile.instructions.empty())
    entries.push_back({child_of(plan.home, instructions_name), plan.profile.instructions});
  if (plan.profile.caches) {
    for (const char* folder : cache_folders) {
      const std::string kept = cat(plan.home, "/.cache/keepup/", replace_all(folder, "/", "-"));
      entries.push_back({child_of(plan.home, folder), kept, true});
    }
  }
  // The private home is not at the host's path, so that a write meant for the real one fails instead of vanishing.
  // These links keep `~/project` meaning what it means outside.
  for (const Mount& mount : plan.mounts) {
    const bool outermost = mount_holding(plan.mounts, parent_of(mount.guest_path)) == nullptr;
    if (outermost && mount.role != MountRole::cache && is_within(mount.guest_path, site.folders.home)) {
      entries.push_back(
          {child_of(plan.home, relative_to(mount.guest_path, site.folders.home)), mount.guest_path, true});
    }
  }
  return entries;
}

}  // namespace keepup
