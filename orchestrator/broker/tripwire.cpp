#include "broker/tripwire.h"

#include "base/path.h"

namespace keepup {
namespace {

// Agents keep whole checkouts under folders such as .claude, so the search goes level by level and stops.
constexpr std::size_t most_entries_a_path = 2000;

bool runs_commands(const std::string& git_folder) {
  for (const char* list : {"rebase-merge/git-rebase-todo", "sequencer/todo"}) {
    for (const std::string& line :
         split(read_file_or_empty(child_of(git_folder, list), 64 * default_read_limit), '\n')) {
      const Strings words = split(replace_all(line, "\t", " "), ' ');
      if (!words.empty() && (words[0] == "exec" || words[0] == "x")) return true;
    }
  }
  const std::string strategy = read_file_or_empty(child_of(git_folder, "rebase-merge/strategy"));
  return !contains(std::array{"", "ort", "recursive", "resolve", "ours", "subtree", "octopus"}, trim(strategy));
}

}  // namespace

Tripwire::Tripwire(const SandboxPlan& plan)
    : plan_(plan), began_ns_((now_ms() - 20) * 1'000'000), before_(snapshot()) {}

Tripwire::Snapshot Tripwire::snapshot() const {
  Snapshot files;
  const bool can_write =
      plan_.watches_writes() || plan_.profile.fence != Fence::read_only || !plan_.host.writable.empty();
  if (!can_write) return files;
  for (const std::string& guarded : plan_.host.guarded_paths) {
    Strings paths{guarded};
    // Of a git folder, only what the host's git obeys.
    const bool is_git = base_name(guarded) == ".git" && is_folder(guarded);
    if (is_git) paths = {child_of(guarded, "config"), child_of(guarded, "hooks"), child_of(guarded, "commondir")};
    for (std::size_t next = 0; next < paths.size() && next < most_entries_a_path; ++next) {
      const std::string path = paths[next];
      const auto info = file_info(path);
      if (!info || (is_git && mount_holding(plan_.mounts, path)->access == Access::read_only)) continue;
      files[path] = info->is_folder() ? FileInfo{.mode = info->mode} : *info;
      if (!info->is_folder()) continue;
      for (const std::string& name : list_folder(path)) paths.push_back(child_of(path, name));
    }
  }
  return files;
}

// The host's `git status` enters each gitlink, and obeys the configuration of whatever repository it finds there.
void Tripwire::add_git_findings(const std::string& git_folder, std::vector<Finding>& found) const {
  if (runs_commands(git_folder))
    found.push_back({git_folder, "left with a rebase that runs commands when it is continued"});
  if (git_folder != plan_.host.git.own) return;
  for (const auto& [path, entry] : tracked_files(plan_.workspace, plan_.host.git, {})) {
    const std::string dot_git = child_of(path, ".git");
    if (!entry.is_gitlink || contains(plan_.host.git.pointers, dot_git)) continue;
    const auto is_new = [&](const std::string& file) {
      return file_info(file).value_or(FileInfo{}).changed_ns >= began_ns_;
    };
    if (is_new(dot_git) || is_new(child_of(dot_git, "config")))
      found.push_back({dot_git, "added as a nested repository"});
  }
}

std::vector<Tripwire::Finding> Tripwire::findings(const Strings& git_folders) const {
  const Snapshot after = snapshot();
  std::vector<Finding> found;
  for (const auto& [path, info] : after) {
    const auto old = before_.find(path);
    const auto inside = after.lower_bound(cat(path, '/'));
    if (info.is_folder() && inside != after.end() && is_within(inside->first, path)) continue;
    if (old == before_.end() || old->second != info)
      found.push_back({path, old == before_.end() ? "created" : "changed"});
  }
  for (const auto& entry : before_) {
    if (!after.contains(entry.first) && !file_info(entry.first)) found.push_back({entry.first, "removed"});
  }
  for (const std::string& folder : git_folders) add_git_findings(folder, found);
  return found;
}

std::string dropped_mask(const SandboxPlan& plan) {
  for (const Mount& mount : plan.mounts) {
    if (mount.role != MountRole::mask) continue;
    const auto now = file_info(mount.host_path);
    if (now && !now->same_file(mount.file)) return mount.host_path;
  }
  return {};
}

}  // namespace keepup
