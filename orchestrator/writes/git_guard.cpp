#include "writes/git_guard.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "git/everyday_writes.h"
#include "git/files.h"
#include "git/replacements.h"

namespace keepup {

using wire::WriteOp;

namespace {

GitWrite::Op git_op_of(const wire::WriteAttempt& attempt) {
  using Op = GitWrite::Op;
  switch (attempt.op) {
    case WriteOp::open:
      return (attempt.flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL) ? Op::create_new : Op::open;
    case WriteOp::mkdir:
      return Op::mkdir;
    case WriteOp::chmod:
      return Op::chmod;
    case WriteOp::unlink:
      return Op::unlink;
    case WriteOp::rmdir:
      return Op::rmdir;
    case WriteOp::rename:
      return Op::rename;
    case WriteOp::link:
      return Op::link;
    case WriteOp::symlink:
      return Op::symlink;
    default:
      return Op::other;
  }
}

}  // namespace

bool GitGuard::is_disposable(const GitPlace& path) const {
  try {
    const std::string pointer = path.is_linked ? pointer_of(path.folder) : "";
    return path.is_linked && (pointer.empty() || plan_.fence.may_write(pointer));
  } catch (const Error&) {
    return false;
  }
}

std::string GitGuard::endangered_worktree(const wire::WriteAttempt& attempt) const {
  const GitPlace path = place_of(attempt.path);
  if (!dismantles_worktree(git_op_of(attempt), path)) return {};
  const auto tree = plan_.host.git.work_trees.find(path.folder);
  const bool is_elsewhere = tree != plan_.host.git.work_trees.end() && plan_.fence.mount_of(tree->second) == nullptr;
  return is_elsewhere && !is_disposable(path) ? tree->second : "";
}

bool GitGuard::must_vet(const wire::WriteAttempt& attempt) const {
  const GitPlace path = place_of(attempt.path);
  if (!plan_.fence.admits_git_files() || attempt.op != WriteOp::open) return false;
  if (is_lfs_hook_name(path.name)) return attempt.program == "git-lfs" && !best_effort::file_info(attempt.path);
  return describes_worktree(path.name) && is_disposable(path);
}

bool GitGuard::accepts(const std::string& path, const std::string& content) const {
  const GitPlace place = place_of(path);
  if (place.name.starts_with("hooks/")) return is_lfs_hook(base_name(path), content) && !best_effort::file_info(path);
  if (!is_disposable(place)) return false;
  if (place.name == "commondir") return content == usual_commondir;
  if (place.name == "config.worktree")
    return objections_to_replacing(path, best_effort::read_file(path), content, caller_).empty();
  // `git worktree repair` writes the file that gitdir names, so that has to be one which the sandbox may write.
  // Otherwise the host's git could be made to write outside the fence.
  const auto pointer = place.name == "gitdir" ? pointer_named_by(content, place.folder) : std::nullopt;
  return pointer && (pointer->empty() || plan_.fence.may_write(*pointer));
}

bool GitGuard::holds(const std::string& path, const Place& place) {
  const std::lock_guard lock(mutex_);
  const auto held = locks_.find(path);
  return held != locks_.end() && held->second.file.same_file(place.info().value_or(FileInfo{}));
}

bool GitGuard::admits(const wire::WriteAttempt& attempt, const std::string& path, const Place& place) {
  const GitPlace where = place_of(path);
  if (!plan_.fence.admits_git_files() || where.name.empty()) return false;
  return is_everyday_write({.op = git_op_of(attempt),
                            .place = where,
                            .existing = place.info(),
                            .holds_lock = holds(path, place),
                            .is_disposable = is_disposable(where)});
}

bool GitGuard::commits_lock(const wire::WriteAttempt& attempt, const Place& source) {
  return plan_.fence.admits_git_files() && attempt.op == WriteOp::rename && attempt.flags == 0 &&
         is_checked_git_file(place_of(attempt.path).name) && attempt.source == cat(attempt.path, ".lock") &&
         holds(attempt.source, source);
}

void GitGuard::performed(const wire::WriteAttempt& attempt, const Place& place) {
  const std::string name = place_of(attempt.path).name;
  if (name.empty()) return;
  const std::lock_guard lock(mutex_);
  if (attempt.op == WriteOp::rename) locks_.erase(attempt.source);
  if (attempt.op == WriteOp::unlink) locks_.erase(attempt.path);
  const bool exclusive = attempt.op == WriteOp::open && (attempt.flags & O_EXCL) != 0;
  if (exclusive && is_git_lock(name)) locks_[attempt.path] = {place.info().value_or(FileInfo{}), attempt.command};
}

void GitGuard::remove_locks(std::optional<std::uint64_t> command) {
  const std::lock_guard lock(mutex_);
  std::erase_if(locks_, [&](const auto& entry) {
    if (command && entry.second.command != *command) return false;
    try {
      const Place place = locate(plan_, GuestPath(entry.first));
      if (entry.second.file.same_file(place.info().value_or(FileInfo{})))
        unlinkat(place.folder.get(), place.name.c_str(), 0);
    } catch (const FileFailure&) {
      return true;  // The lock file has gone with its folder.
    }
    return true;
  });
}

}  // namespace keepup
