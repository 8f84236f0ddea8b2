#include "broker/git_guard.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/path.h"
#include "profile/host/sensitive.h"
#include "profile/host/upstreams.h"
#include "rules/git_files.h"

namespace keepup {

using wire::WriteOp;

GitGuard::GitGuard(const SandboxPlan& plan, const Site& site)
    : plan_(plan), site_(site), work_trees_(plan.host.git.work_trees) {
  if (!plan.fenced()) return;
  std::vector<std::pair<std::string, std::string>> repositories(work_trees_.begin(), work_trees_.end());
  for (const Mount& mount : plan.mounts) {
    if ((mount.role != MountRole::workspace && mount.role != MountRole::extra) || !mount.file.is_folder()) continue;
    if (mount.role == MountRole::extra && mount.access == Access::read_only) continue;
    const GitLayout git = mount.role == MountRole::workspace ? plan.host.git : git_layout(mount.host_path);
    work_trees_.insert(git.work_trees.begin(), git.work_trees.end());
    // Where there is no repository yet, the sandbox can make one.
    repositories.emplace_back(git.own.empty() ? child_of(mount.host_path, ".git") : git.own, mount.host_path);
  }
  for (const auto& [git_folder, work_tree] : repositories) {
    work_trees_.emplace(git_folder, work_tree);
    const Mount* holder = mount_holding(plan.mounts, child_of(git_folder, "index"));
    if (holder != nullptr && holder->access == Access::read_write) watch_index(work_tree);
  }
}

void GitGuard::watch_index(const std::string& work_tree) {
  const std::lock_guard lock(watches_mutex_);
  if (watches_.contains(work_tree)) return;
  watches_.try_emplace(work_tree, work_tree, protected_candidates(work_tree, git_layout(work_tree), {work_tree}, site_),
                       site_);
}

void GitGuard::will_write(const std::string& path) {
  const std::string name = base_name(path);
  if (!name.starts_with("index") && !name.starts_with("sharedindex")) return;
  if (const auto found = work_trees_.find(parent_of(path)); found != work_trees_.end()) watch_index(found->second);
}

Strings GitGuard::take_tracked() {
  const std::lock_guard lock(watches_mutex_);
  Strings paths;
  for (auto& entry : watches_) std::ranges::move(entry.second.take_added(), std::back_inserter(paths));
  return paths;
}

void GitGuard::close() {
  const std::lock_guard lock(watches_mutex_);
  watches_.clear();
}

std::string GitGuard::name_of(const std::string& path) const {
  std::string name;
  for (const std::string& folder : plan_.host.git.git_folders) {
    if (is_within(path, folder) && (name.empty() || path.size() - folder.size() <= name.size()))
      name = relative_to(path, folder);
  }
  return name;
}

bool GitGuard::holds(const std::string& path, const Place& place) {
  const std::lock_guard lock(mutex_);
  const auto held = locks_.find(path);
  return held != locks_.end() && held->second.file.same_file(place.info().value_or(FileInfo{}));
}

bool GitGuard::admits(const wire::WriteAttempt& attempt, const std::string& path, const Place& place) {
  const std::string name = name_of(path);
  if (!plan_.git_is_open() || name.empty() || attempt.op == WriteOp::symlink) return false;
  // The host's git renames these two into place unread, so the sandbox may touch only ones that it created.
  if (name == "config.lock" || name == "HEAD.lock") {
    if (attempt.op == WriteOp::open) return (attempt.flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
    return (attempt.op == WriteOp::chmod || attempt.op == WriteOp::unlink) && holds(path, place);
  }
  // Without these the host's git would not recognize the folder, and would look for a repository in the workspace.
  if (name == "HEAD" || name == "refs" || name == "objects") return false;
  // Git never removes an index, except to prune a worktree that only seems gone because it is not mounted.
  if (name == "index" && attempt.op == WriteOp::unlink) return false;
  const auto found = place.info();
  if (found && found->is_folder() && attempt.op == WriteOp::rename) return false;
  if (found && found->is_symlink() && attempt.op != WriteOp::unlink) return false;
  if (attempt.op == WriteOp::link && !is_within(name, "objects") && !is_within(name, "lfs")) return false;
  return is_ordinary_git_file(name);
}

bool GitGuard::commits_lock(const wire::WriteAttempt& attempt, const Place& source) {
  const std::string name = name_of(attempt.path);
  return plan_.git_is_open() && attempt.op == WriteOp::rename && attempt.flags == 0 &&
         (name == "config" || name == "HEAD") && attempt.source == cat(attempt.path, ".lock") &&
         holds(attempt.source, source);
}

std::vector<GitSetting> GitGuard::objections(const std::string& path, const std::string& before,
                                             const std::string& after) const {
  if (base_name(path) != "config") {
    if (is_valid_git_head(after)) return {};
    return {{"(not a branch or commit)", sha256_hex(after)}};
  }
  std::vector<GitSetting> changes = risky_git_changes(before, after);
  for (const GitSetting& setting : redirected_upstreams(path, upstreams_only_in(after, before), site_)) {
    if (!contains(changes, setting)) changes.push_back(setting);
  }
  return changes;
}

void GitGuard::will_commit(const std::string& path, const std::string& before, const std::string& after) const {
  if (base_name(path) == "config") remember_upstreams(path, upstreams_only_in(before, after), site_);
}

void GitGuard::performed(const wire::WriteAttempt& attempt, const Place& place) {
  const std::string name = name_of(attempt.path);
  if (name.empty()) return;
  const std::lock_guard lock(mutex_);
  if (attempt.op == WriteOp::rename) locks_.erase(attempt.source);
  if (attempt.op == WriteOp::unlink) locks_.erase(attempt.path);
  const bool exclusive = attempt.op == WriteOp::open && (attempt.flags & O_EXCL) != 0;
  if (exclusive && (name.ends_with(".lock") || name == "packed-refs.new"))
    locks_[attempt.path] = {place.info().value_or(FileInfo{}), attempt.command};
  if (name == "index" || name.starts_with("rebase-") || name.starts_with("sequencer")) {
    add_unique(written_, attempt.path.substr(0, attempt.path.size() - name.size() - 1));
  }
}

void GitGuard::remove_locks(std::optional<std::uint64_t> command) {
  const std::lock_guard lock(mutex_);
  std::erase_if(locks_, [&](const auto& entry) {
    if (command && entry.second.command != *command) return false;
    try {
      const Place place = locate(plan_, entry.first);
      if (entry.second.file.same_file(place.info().value_or(FileInfo{})))
        unlinkat(place.folder.get(), place.name.c_str(), 0);
    } catch (const FileFailure&) {
      return true;  // Its folder is gone, and it with it.
    }
    return true;
  });
}

Strings GitGuard::take_written() {
  const std::lock_guard lock(mutex_);
  return std::exchange(written_, {});
}

}  // namespace keepup
