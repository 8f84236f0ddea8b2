#include "broker/git_guard.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/path.h"
#include "profile/host/alternates.h"
#include "profile/host/sensitive.h"
#include "profile/host/upstreams.h"
#include "rules/git_files.h"

namespace keepup {

using wire::WriteOp;

namespace {

// The host's git renames the lock files of these into place unread.
constexpr std::array checked_files{"config", "config.worktree", "HEAD"};

bool removes(const wire::WriteAttempt& attempt) {
  return attempt.op == WriteOp::unlink || attempt.op == WriteOp::rmdir;
}

bool can_write(const SandboxPlan& plan, const std::string& path) {
  const Mount* holder = mount_holding(plan.mounts, path);
  return holder != nullptr && holder->access == Access::read_write;
}

}  // namespace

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
    if (can_write(plan, child_of(git_folder, "index"))) watch_index(work_tree);
    if (can_write(plan, child_of(git_folder, "objects/info/alternates"))) fix_alternates(git_folder, site);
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
  // A linked worktree may be newer than the sandbox.
  if (const std::string pointer = git_path(path).is_linked ? pointer_of(parent_of(path)) : ""; !pointer.empty())
    return watch_index(parent_of(pointer));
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

GitGuard::GitPath GitGuard::git_path(const std::string& path) const {
  const Strings& known = plan_.host.git.git_folders;
  const auto is_linked = [&](const std::string& folder) {
    return base_name(parent_of(folder)) == "worktrees" && contains(known, parent_of(parent_of(folder)));
  };
  for (std::string folder = path; folder != "/"; folder = parent_of(folder)) {
    if (is_linked(folder) || contains(known, folder)) return {folder, relative_to(path, folder), is_linked(folder)};
  }
  return {};
}

bool GitGuard::is_disposable(const GitPath& path) const {
  try {
    const std::string pointer = path.is_linked ? pointer_of(path.folder) : "";
    return path.is_linked && (pointer.empty() || can_write(plan_, pointer));
  } catch (const Error&) {
    return false;
  }
}

std::string GitGuard::endangered_worktree(const wire::WriteAttempt& attempt) const {
  const GitPath path = git_path(attempt.path);
  if (!removes(attempt) || !path.is_linked || path.name.ends_with(".lock") || path.name == "locked") return {};
  const auto tree = plan_.host.git.work_trees.find(path.folder);
  const bool is_elsewhere =
      tree != plan_.host.git.work_trees.end() && mount_holding(plan_.mounts, tree->second) == nullptr;
  return is_elsewhere && !is_disposable(path) ? tree->second : "";
}

// Nothing where the rules of any git folder apply.
std::optional<bool> GitGuard::admits_for_worktrees(const wire::WriteAttempt& attempt, const GitPath& path) const {
  // Each worktree slows every later start.
  constexpr std::size_t most_worktrees = 200;
  const bool shapes_folder = attempt.op == WriteOp::mkdir || attempt.op == WriteOp::chmod;
  if (path.name == "worktrees") return !path.is_linked && (shapes_folder || attempt.op == WriteOp::rmdir);
  // A linked worktree has a folder of refs only once it needs one, as for a bisection.
  if (path.is_linked && path.name == "refs" && shapes_folder) return true;
  if (!is_disposable(path)) return std::nullopt;
  if (removes(attempt) && !path.name.ends_with(".lock")) return true;
  if (path.name == ".")
    return shapes_folder && best_effort::list_folder(parent_of(path.folder)).size() < most_worktrees;
  // With no valid HEAD, git refuses a linked worktree rather than look for another repository.
  if (path.name == "HEAD") return attempt.op == WriteOp::open || attempt.op == WriteOp::chmod;
  return std::nullopt;
}

bool GitGuard::must_vet(const wire::WriteAttempt& attempt) const {
  constexpr std::array lfs_hooks{"hooks/pre-push", "hooks/post-checkout", "hooks/post-commit", "hooks/post-merge"};
  const GitPath path = git_path(attempt.path);
  if (!plan_.git_is_open() || attempt.op != WriteOp::open) return false;
  if (contains(lfs_hooks, path.name)) return attempt.program == "git-lfs" && !best_effort::file_info(attempt.path);
  return contains(std::array{"gitdir", "commondir", "config.worktree"}, path.name) && is_disposable(path);
}

bool GitGuard::accepts(const std::string& path, const std::string& content) const {
  const GitPath place = git_path(path);
  if (place.name.starts_with("hooks/")) return is_lfs_hook(base_name(path), content) && !best_effort::file_info(path);
  if (!is_disposable(place)) return false;
  if (place.name == "commondir") return content == usual_commondir;
  if (place.name == "config.worktree") return objections(path, best_effort::read_file(path), content).empty();
  // `git worktree repair` writes the file that gitdir names, so it may not be in a folder of the host's.
  const std::string pointer = absolute_path(trim(content), place.folder);
  const auto real = best_effort::real_path(parent_of(pointer));
  return place.name == "gitdir" && base_name(pointer) == ".git" && !has_text(trim(content), "\n") &&
         !contains(content, '\0') &&
         best_effort::real_path(
             cat(content.starts_with('/') ? "" : cat(place.folder, '/'), parent_of(trim(content)))) == real &&
         (!real || can_write(plan_, child_of(*real, ".git")));
}

bool GitGuard::holds(const std::string& path, const Place& place) {
  const std::lock_guard lock(mutex_);
  const auto held = locks_.find(path);
  return held != locks_.end() && held->second.file.same_file(place.info().value_or(FileInfo{}));
}

bool GitGuard::admits(const wire::WriteAttempt& attempt, const std::string& path, const Place& place) {
  const GitPath where = git_path(path);
  const std::string& name = where.name;
  if (!plan_.git_is_open() || name.empty() || attempt.op == WriteOp::symlink) return false;
  if (const auto verdict = admits_for_worktrees(attempt, where)) return *verdict;
  // The sandbox may touch only such lock files as it created.
  if (name.ends_with(".lock") && contains(checked_files, name.substr(0, name.rfind('.')))) {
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
  return plan_.git_is_open() && attempt.op == WriteOp::rename && attempt.flags == 0 &&
         contains(checked_files, git_path(attempt.path).name) && attempt.source == cat(attempt.path, ".lock") &&
         holds(attempt.source, source);
}

std::vector<GitSetting> GitGuard::objections(const std::string& path, const std::string& before,
                                             const std::string& after) const {
  if (base_name(path) == "HEAD") {
    if (is_valid_git_head(after)) return {};
    return {{"(not a branch or commit)", sha256_hex(after)}};
  }
  std::vector<GitSetting> changes = risky_git_changes(before, after);
  // A worktree's own settings override the repository's, so there no address is new.
  for (const GitSetting& setting :
       base_name(path) == "config" ? std::vector<GitSetting>{} : changed_addresses(before, after))
    add_unique(changes, setting);
  for (const GitSetting& setting : redirected_upstreams(path, upstreams_only_in(after, before), site_)) {
    if (!contains(changes, setting)) changes.push_back(setting);
  }
  return changes;
}

void GitGuard::will_commit(const std::string& path, const std::string& before, const std::string& after) const {
  if (base_name(path) == "config") remember_upstreams(path, upstreams_only_in(before, after), site_);
}

void GitGuard::performed(const wire::WriteAttempt& attempt, const Place& place) {
  const std::string name = git_path(attempt.path).name;
  if (name.empty()) return;
  const std::lock_guard lock(mutex_);
  if (attempt.op == WriteOp::rename) locks_.erase(attempt.source);
  if (attempt.op == WriteOp::unlink) locks_.erase(attempt.path);
  const bool exclusive = attempt.op == WriteOp::open && (attempt.flags & O_EXCL) != 0;
  if (exclusive && (name.ends_with(".lock") || name == "packed-refs.new"))
    locks_[attempt.path] = {place.info().value_or(FileInfo{}), attempt.command};
  if (name == "index" || name == "gitdir" || name.starts_with("rebase-") || name.starts_with("sequencer")) {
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
