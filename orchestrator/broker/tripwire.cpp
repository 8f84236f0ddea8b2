#include "broker/tripwire.h"

#include "base/path.h"

namespace keepup {
namespace {

bool runs_commands(const std::string& git_folder) {
  for (const char* list : {"rebase-merge/git-rebase-todo", "sequencer/todo"}) {
    const std::string text = read_file(child_of(git_folder, list), 64 * default_read_limit).value_or("");
    for (const std::string& line : split(text, '\n')) {
      const Strings words = split(replace_each(line, "\t\r", ' '), ' ');
      if (!words.empty() && (words[0] == "exec" || words[0] == "x")) return true;
    }
  }
  const std::string strategy = read_file(child_of(git_folder, "rebase-merge/strategy")).value_or("");
  return !contains(std::array{"", "ort", "recursive", "resolve", "ours", "subtree", "octopus"}, trim(strategy));
}

bool has_entries(const Snapshot& snapshot, const std::string& folder) {
  const auto inside = snapshot.files.lower_bound(cat(folder, '/'));
  return inside != snapshot.files.end() && is_within(inside->first, folder);
}

std::string not_checked(const std::string& why) { return cat("not checked (", why, ")"); }

}  // namespace

Tripwire::Findings differences(const Snapshot& before, const Snapshot& after) {
  Tripwire::Findings found;
  std::map<std::string, std::string> unchecked = after.unchecked;
  unchecked.insert(before.unchecked.begin(), before.unchecked.end());
  for (const auto& [path, why] : unchecked) found.push_back({path, not_checked(why)});
  std::set<std::string> new_repositories;
  for (const std::string& dot_git : after.nested) {
    if (before.nested.contains(dot_git) || is_under_any(dot_git, before.unchecked)) continue;
    found.push_back({dot_git, "added as a nested repository"});
    new_repositories.insert(dot_git);
  }
  for (const auto& [path, info] : after.files) {
    if (is_under_any(path, new_repositories) || (info.is_folder() && has_entries(after, path))) continue;
    const auto old = before.files.find(path);
    if (old == before.files.end() ? !is_under_any(path, before.unchecked) : old->second != info)
      found.push_back({path, old == before.files.end() ? "created" : "changed"});
  }
  for (const auto& entry : before.files) {
    const std::string& path = entry.first;
    if (!after.files.contains(path) && !is_under_any(path, after.unchecked) && !best_effort::file_info(path))
      found.push_back({path, "removed"});
  }
  return found;
}

std::pair<Snapshot, Tripwire::Findings> Tripwire::begin() {
  const std::lock_guard lock(mutex_);
  Snapshot now = take_snapshot(plan_, site_);
  Findings found = changes_while_idle(now);
  if (!last_) last_ = now;
  ++commands_;
  return {std::move(now), std::move(found)};
}

Tripwire::Findings Tripwire::end(const Snapshot& before) {
  const std::lock_guard lock(mutex_);
  --commands_;
  last_ = take_snapshot(plan_, site_);
  Findings found = differences(before, *last_);
  mark_planted(*last_, found);
  add_git_findings(found);
  return found;
}

void Tripwire::cancel() {
  const std::lock_guard lock(mutex_);
  --commands_;
}

Tripwire::Findings Tripwire::since_last_command() {
  const std::lock_guard lock(mutex_);
  return changes_while_idle(take_snapshot(plan_, site_));
}

// While a command runs, its own end reports every change.
Tripwire::Findings Tripwire::changes_while_idle(const Snapshot& now) {
  if (commands_ > 0 || !last_) return {};
  const Snapshot before = *std::exchange(last_, now);
  Findings found = differences(before, now);
  // What is still behind its read-only mount was changed by the user, and what stays unchecked has been reported.
  std::erase_if(found, [&](const Finding& finding) {
    if (before.unchecked.contains(finding.path) && now.unchecked.contains(finding.path)) return true;
    const Mount* mount = mount_holding(plan_.mounts, finding.path);
    return mount != nullptr && mount->access == Access::read_only &&
           best_effort::file_info(mount->host_path).value_or(FileInfo{}).same_file(mount->file) &&
           best_effort::file_info(finding.path).value_or(FileInfo{}).links <= 1;
  });
  mark_planted(now, found);
  add_git_findings(found);
  for (Finding& finding : found) finding.change += " between commands";
  return found;
}

void Tripwire::add_git_findings(Findings& found) {
  for (const std::string& folder : git_.take_written()) {
    try {
      if (runs_commands(folder))
        found.push_back({folder, "left with a rebase that runs commands when it is continued"});
      // No mount guards the `.git` file of a worktree that the sandbox has just made.
      const std::string pointer = base_name(parent_of(folder)) == "worktrees" ? pointer_of(folder) : "";
      if (!pointer.empty() && git_folder_behind(pointer) != folder)
        found.push_back({pointer, "changed to lead away from its worktree's git folder"});
    } catch (const Error& error) {
      found.push_back({folder, not_checked(error.what())});
    }
  }
  try {
    for (const std::string& path : git_.take_tracked()) {
      const Mount* mount = mount_holding(plan_.mounts, path);
      if (mount != nullptr && (mount->role == MountRole::guard || mount->role == MountRole::mask))
        found.push_back({path, "added to git's index, which does not lift its fence"});
    }
  } catch (const Error& error) {
    found.push_back({child_of(plan_.workspace, ".git/index"), not_checked(error.what())});
  }
}

// No folder between the start and the workspace was a repository at the launch, or it would be the workspace.
void Tripwire::mark_planted(const Snapshot& after, Findings& found) const {
  for (std::string folder = site_.folder; is_beneath(folder, site_.workspace); folder = parent_of(folder)) {
    const std::string dot_git = child_of(folder, ".git");
    if (!after.files.contains(dot_git) && !after.unchecked.contains(dot_git)) continue;
    try {
      make_folders(project_folder(site_.folders, folder), 0700);
      write_file(planted_marker(site_.folders, folder), "", 0600);
    } catch (const Error& error) {
      found.push_back({dot_git, cat("not noted, so the next run may take it for the project (", error.what(), ")")});
    }
  }
}

std::string dropped_mask(const SandboxPlan& plan) {
  for (const Mount& mount : plan.mounts) {
    if (mount.role != MountRole::mask) continue;
    const auto now = best_effort::file_info(mount.host_path);
    if (now ? !now->same_file(mount.file) : errno != ENOENT && errno != ENOTDIR && !is_out_of_reach(mount.host_path))
      return mount.host_path;
  }
  return {};
}

}  // namespace keepup
