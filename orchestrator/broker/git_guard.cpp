#include "broker/git_guard.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "rules/git_files.h"

namespace keepup {

using wire::WriteOp;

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

Strings GitGuard::objections(const std::string& path, const std::string& before, const std::string& after) {
  if (base_name(path) == "config") return risky_git_changes(before, after);
  return is_valid_git_head(after) ? Strings{} : Strings{"(not a branch or commit)"};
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
