#include "workspace/tripwire.h"

#include "base/path.h"
#include "digest/state_names.h"
#include "git/traces.h"

namespace keepup {
namespace {

bool has_entries(const Snapshot& snapshot, const std::string& folder) {
  const auto inside = snapshot.files.lower_bound(cat(folder, '/'));
  return inside != snapshot.files.end() && is_within(inside->first, folder);
}

std::string not_checked(const std::string& why) { return cat("not checked (", why, ")"); }

}  // namespace

std::vector<PathChange> differences(const Snapshot& before, const Snapshot& after) {
  std::vector<PathChange> found;
  std::map<std::string, std::string> unchecked = after.unchecked;
  unchecked.insert(before.unchecked.begin(), before.unchecked.end());
  found.reserve(unchecked.size());
  for (const auto& [path, why] : unchecked) found.push_back({HostPath(path), not_checked(why)});
  std::set<std::string> new_repositories;
  for (const std::string& dot_git : after.nested) {
    if (before.nested.contains(dot_git) || is_under_any(dot_git, before.unchecked)) continue;
    found.push_back({HostPath(dot_git), "added as a nested repository"});
    new_repositories.insert(dot_git);
  }
  for (const auto& [path, info] : after.files) {
    if (is_under_any(path, new_repositories) || (info.is_folder() && has_entries(after, path))) continue;
    const auto old = before.files.find(path);
    if (old == before.files.end() ? !is_under_any(path, before.unchecked) : old->second != info)
      found.push_back({HostPath(path), old == before.files.end() ? "created" : "changed"});
  }
  for (const auto& entry : before.files) {
    const std::string& path = entry.first;
    if (!after.files.contains(path) && !is_under_any(path, after.unchecked) && !best_effort::file_info(path))
      found.push_back({HostPath(path), "removed"});
  }
  return found;
}

std::pair<Snapshot, std::vector<PathChange>> Tripwire::begin() {
  const std::lock_guard lock(mutex_);
  Snapshot now = take_snapshot(plan_, caller_);
  std::vector<PathChange> found = changes_while_idle(now);
  if (!last_) last_ = now;
  ++commands_;
  return {std::move(now), std::move(found)};
}

std::vector<PathChange> Tripwire::end(const Snapshot& before) {
  const std::lock_guard lock(mutex_);
  --commands_;
  last_ = take_snapshot(plan_, caller_);
  std::vector<PathChange> found = differences(before, *last_);
  mark_planted(*last_, found);
  add_git_changes(found);
  return found;
}

void Tripwire::cancel() {
  const std::lock_guard lock(mutex_);
  --commands_;
}

std::vector<PathChange> Tripwire::since_last_command() {
  const std::lock_guard lock(mutex_);
  return changes_while_idle(take_snapshot(plan_, caller_));
}

// While a command runs, its own end reports every change.
std::vector<PathChange> Tripwire::changes_while_idle(const Snapshot& now) {
  if (commands_ > 0 || !last_) return {};
  const Snapshot before = *std::exchange(last_, now);
  std::vector<PathChange> found = differences(before, now);
  // What is still behind its read-only mount was changed by the user, and what stays unchecked has been reported.
  std::erase_if(found, [&](const PathChange& change) {
    if (before.unchecked.contains(change.path) && now.unchecked.contains(change.path)) return true;
    const Mount* mount = plan_.fence.mount_of(change.path);
    return mount != nullptr && !mount->is_writable() &&
           best_effort::file_info(mount->host_path).value_or(FileInfo{}).same_file(mount->file) &&
           best_effort::file_info(change.path).value_or(FileInfo{}).links <= 1;
  });
  mark_planted(now, found);
  add_git_changes(found);
  for (PathChange& change : found) change.what += " between commands";
  return found;
}

void Tripwire::add_git_changes(std::vector<PathChange>& found) {
  for (const std::string& folder : git_.take_written()) {
    try {
      if (rebase_runs_commands(folder))
        found.push_back({HostPath(folder), "left with a rebase that runs commands when it is continued"});
      // No mount guards the `.git` file of a worktree that the sandbox has just made.
      if (const std::string pointer = stray_pointer(folder); !pointer.empty())
        found.push_back({HostPath(pointer), "changed to lead away from its worktree's git folder"});
    } catch (const Error& error) {
      found.push_back({HostPath(folder), not_checked(error.what())});
    }
  }
  try {
    for (const std::string& path : git_.take_tracked()) {
      const Mount* mount = plan_.fence.mount_of(path);
      if (mount != nullptr && (mount->role == MountRole::guard || mount->role == MountRole::mask))
        found.push_back({HostPath(path), "added to git's index, which does not lift its fence"});
    }
  } catch (const Error& error) {
    found.push_back({HostPath(child_of(plan_.workspace, ".git/index")), not_checked(error.what())});
  }
}

// Marks each repository that a sandbox has made between the start folder and the workspace, so that the next run does
// not take it for the project. None was there at the launch, or it would be the workspace.
void Tripwire::mark_planted(const Snapshot& after, std::vector<PathChange>& found) const {
  for (std::string folder = caller_.folder; is_beneath(folder, caller_.workspace); folder = parent_of(folder)) {
    const std::string dot_git = child_of(folder, ".git");
    if (!after.files.contains(dot_git) && !after.unchecked.contains(dot_git)) continue;
    try {
      make_folders(project_folder(caller_.folders, folder), 0700);
      write_file(planted_marker(caller_.folders, folder), "", 0600);
    } catch (const Error& error) {
      found.push_back(
          {HostPath(dot_git), cat("not noted, so the next run may take it for the project (", error.what(), ")")});
    }
  }
}

}  // namespace keepup
