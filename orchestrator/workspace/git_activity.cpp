#include "workspace/git_activity.h"

#include "git/alternates.h"
#include "git/roles.h"
#include "host/sensitive.h"

namespace keepup {

GitActivity::GitActivity(const SandboxPlan& plan, const Caller& caller)
    : plan_(plan), caller_(caller), work_trees_(plan.host.git.work_trees) {
  if (!plan.fence.is_boundary()) return;
  std::vector<std::pair<std::string, std::string>> repositories(work_trees_.begin(), work_trees_.end());
  for (const Mount& mount : plan.fence.mounts()) {
    if (!mount.is_named_by_user() || !mount.file.is_folder()) continue;
    if (mount.role == MountRole::extra && !mount.is_writable()) continue;
    const GitLayout git = mount.role == MountRole::workspace ? plan.host.git : git_layout(mount.host_path);
    work_trees_.insert(git.work_trees.begin(), git.work_trees.end());
    // Where there is no repository yet, the sandbox can make one.
    repositories.emplace_back(git.own.empty() ? child_of(mount.host_path, ".git") : git.own, mount.host_path);
  }
  for (const auto& [git_folder, work_tree] : repositories) {
    work_trees_.emplace(git_folder, work_tree);
    if (plan.fence.may_write(child_of(git_folder, "index"))) watch_index(work_tree);
    if (plan.fence.may_write(child_of(git_folder, "objects/info/alternates"))) pin_alternates(git_folder, caller);
  }
}

void GitActivity::watch_index(const std::string& work_tree) {
  const std::lock_guard lock(watches_mutex_);
  if (watches_.contains(work_tree)) return;
  watches_.try_emplace(work_tree, work_tree,
                       protected_candidates(work_tree, git_layout(work_tree), {work_tree}, caller_), caller_);
}

void GitActivity::will_write(const std::string& path) {
  if (!is_index_file(base_name(path))) return;
  // A linked worktree may be newer than the sandbox.
  if (const std::string pointer = git_place(plan_.host.git, path).is_linked ? pointer_of(parent_of(path)) : "";
      !pointer.empty())
    return watch_index(parent_of(pointer));
  if (const auto found = work_trees_.find(parent_of(path)); found != work_trees_.end()) watch_index(found->second);
}

void GitActivity::has_written(const std::string& path) {
  const GitPlace place = git_place(plan_.host.git, path);
  const std::lock_guard lock(mutex_);
  if (may_leave_pending_work(place.name)) add_unique(written_, place.folder);
}

Strings GitActivity::take_written() {
  const std::lock_guard lock(mutex_);
  return std::exchange(written_, {});
}

Strings GitActivity::take_tracked() {
  const std::lock_guard lock(watches_mutex_);
  Strings paths;
  for (auto& entry : watches_) std::ranges::move(entry.second.take_added(), std::back_inserter(paths));
  return paths;
}

void GitActivity::close() {
  const std::lock_guard lock(watches_mutex_);
  watches_.clear();
}

}  // namespace keepup
