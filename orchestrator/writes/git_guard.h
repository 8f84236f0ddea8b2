// Tells git's everyday writes in `.git` from those that could make the host's git run a program, so that only the
// second kind needs an answer. It also keeps track of the lock files that the sandbox holds. Thread-safe.
#pragma once

#include <mutex>

#include "git/roles.h"
#include "writes/file_ops.h"

namespace keepup {

class GitGuard {
 public:
  GitGuard(const SandboxPlan& plan, const Caller& caller) : plan_(plan), caller_(caller) {}

  // True when the write to `path`, one end of `attempt`, needs nobody's approval.
  bool admits(const wire::WriteAttempt& attempt, const std::string& path, const Place& place);
  // The work tree outside the sandbox that the attempt would take from the repository; else empty.
  std::string endangered_worktree(const wire::WriteAttempt& attempt) const;
  // True for the opening of a file that git writes in place, and that is harmless only if `accepts` its content.
  bool must_vet(const wire::WriteAttempt& attempt) const;
  bool accepts(const std::string& path, const std::string& content) const;
  // True for the rename of a lock file, made by this sandbox, over a configuration or HEAD. Its content must be
  // checked, since it could make the host's git run a program.
  bool commits_lock(const wire::WriteAttempt& attempt, const Place& source);

  // Call it after each operation that succeeded.
  void performed(const wire::WriteAttempt& attempt, const Place& place);
  // Removes the lock files that a command left behind; with no command, all of them.
  void remove_locks(std::optional<std::uint64_t> command);

 private:
  struct Lock {
    FileInfo file;
    std::uint64_t command;
  };

  GitPlace place_of(const std::string& path) const { return git_place(plan_.host.git, path); }
  // True for a linked worktree that is gone, is still being made, or whose files the sandbox could delete anyway.
  bool is_disposable(const GitPlace& path) const;
  bool holds(const std::string& path, const Place& place);

  const SandboxPlan& plan_;
  const Caller& caller_;
  std::mutex mutex_;
  std::map<std::string, Lock> locks_;
};

}  // namespace keepup
