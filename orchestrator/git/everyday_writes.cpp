#include "git/everyday_writes.h"

#include "base/path.h"
#include "git/files.h"

namespace keepup {
namespace {

using Op = GitWrite::Op;

bool removes(Op op) { return op == Op::unlink || op == Op::rmdir; }

// Without one of these the host's git would not recognize the folder, and would look for a repository in the
// workspace, where a sandbox can plant one.
bool identifies_repository(std::string_view name) { return name == "HEAD" || name == "refs" || name == "objects"; }

// True where git itself makes hard links. Anywhere else, a link would be a second way to write a protected file.
bool may_be_hard_linked(std::string_view name) { return is_within(name, "objects") || is_within(name, "lfs"); }

// Decides the writes that make or remove a linked worktree. Nothing for any other, which the usual rules decide.
std::optional<bool> is_worktree_upkeep(const GitWrite& write) {
  // Each worktree slows every later start.
  constexpr std::size_t most_worktrees = 200;
  const GitPlace& place = write.place;
  const bool shapes_folder = write.op == Op::mkdir || write.op == Op::chmod;
  if (place.name == "worktrees") return !place.is_linked && (shapes_folder || write.op == Op::rmdir);
  // A linked worktree has a folder of refs only once it needs one, as for a bisection.
  if (place.is_linked && place.name == "refs" && shapes_folder) return true;
  if (!write.is_disposable) return std::nullopt;
  if (removes(write.op) && !place.name.ends_with(".lock")) return true;
  if (place.name == ".")
    return shapes_folder && best_effort::list_folder(parent_of(place.folder)).size() < most_worktrees;
  // With no valid HEAD, git refuses a linked worktree rather than look for another repository.
  if (place.name == "HEAD") return write.op == Op::open || write.op == Op::create_new || write.op == Op::chmod;
  return std::nullopt;
}

}  // namespace

bool is_everyday_write(const GitWrite& write) {
  const std::string& name = write.place.name;
  if (name.empty() || write.op == Op::symlink) return false;
  if (const auto upkeep = is_worktree_upkeep(write)) return *upkeep;
  // The host's git renames its own lock into place unread, so the sandbox may touch only one that it created.
  if (is_lock_of_checked_git_file(name))
    return write.op == Op::create_new || ((write.op == Op::chmod || write.op == Op::unlink) && write.holds_lock);
  if (identifies_repository(name)) return false;
  // Git never removes an index, except to prune a worktree that only seems gone because it is not mounted.
  if (name == "index" && write.op == Op::unlink) return false;
  if (write.existing && write.existing->is_folder() && write.op == Op::rename) return false;
  if (write.existing && write.existing->is_symlink() && write.op != Op::unlink) return false;
  if (write.op == Op::link && !may_be_hard_linked(name)) return false;
  return is_ordinary_git_file(name);
}

bool dismantles_worktree(Op op, const GitPlace& place) {
  return removes(op) && place.is_linked && !place.name.ends_with(".lock") && place.name != "locked";
}

}  // namespace keepup
