// Tells the writes in a git folder that git makes in its everyday work from those that could make the host's git run a
// program or use another repository. A sandbox may make the first kind without asking.
#pragma once

#include "base/files.h"
#include "git/roles.h"

namespace keepup {

struct GitWrite {
  // `create_new` is an open that fails if the file exists, which is how git takes a lock.
  enum class Op { open, create_new, mkdir, chmod, unlink, rmdir, rename, link, symlink, other };

  Op op = Op::other;
  GitPlace place;
  std::optional<FileInfo> existing;  // what has that name now
  bool holds_lock = false;           // it is a lock file that this sandbox created
  bool is_disposable = false;        // it belongs to a linked worktree that the sandbox may make or remove
};

bool is_everyday_write(const GitWrite& write);
// True for the removal of something that a linked worktree needs, as `git worktree prune` does.
bool dismantles_worktree(GitWrite::Op op, const GitPlace& place);

}  // namespace keepup
