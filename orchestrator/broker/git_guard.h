#pragma once

#include <mutex>

#include "broker/file_ops.h"
#include "profile/host/index_watch.h"

namespace keepup {

// What a linked worktree's `commondir` holds: the way to the repository that it belongs to.
constexpr std::string_view usual_commondir = "../..\n";

// Knows which writes in the repository's git folders are ordinary work, and which lock files the sandbox holds.
class GitGuard {
 public:
  // Throws when an index that the sandbox can write directly cannot be watched.
  GitGuard(const SandboxPlan& plan, const Site& site);

  // True when the write to `path`, one end of `attempt`, needs nobody's approval.
  bool admits(const wire::WriteAttempt& attempt, const std::string& path, const Place& place);
  // The work tree outside the sandbox that the attempt would take from the repository; else empty.
  std::string endangered_worktree(const wire::WriteAttempt& attempt) const;
  // True for the opening of a file that git writes in place, and that is ordinary only with the right content.
  bool must_vet(const wire::WriteAttempt& attempt) const;
  bool accepts(const std::string& path, const std::string& content) const;
  // True for the rename of a lock file, made by this sandbox, over a configuration or HEAD. What it holds must be
  // checked.
  bool commits_lock(const wire::WriteAttempt& attempt, const Place& source);
  // Why that content is not ordinary: the settings it would change.
  std::vector<GitSetting> objections(const std::string& path, const std::string& before,
                                     const std::string& after) const;
  // Call before that content takes effect. Both throw Error when the record of upstreams cannot be reached.
  void will_commit(const std::string& path, const std::string& before, const std::string& after) const;

  // Call before each operation, for each of its ends. Throws Error for an index that cannot be watched.
  void will_write(const std::string& path);
  // Call after each operation that succeeded.
  void performed(const wire::WriteAttempt& attempt, const Place& place);
  // Removes the lock files that a command left behind; with no command, all of them.
  void remove_locks(std::optional<std::uint64_t> command);
  // The git folders whose index, to-do lists or worktree were written since the last call.
  Strings take_written();
  // The sensitive files that have entered an index since the last call.
  Strings take_tracked();
  // Call once nothing in the sandbox runs.
  void close();

 private:
  struct Lock {
    FileInfo file;
    std::uint64_t command;
  };

  struct GitPath {
    std::string folder;      // the innermost git folder that holds the path, or is to; empty if none does
    std::string name;        // relative to that
    bool is_linked = false;  // the folder is a linked worktree's
  };

  GitPath git_path(const std::string& path) const;
  // True for a linked worktree that is gone, is still being made, or whose files the sandbox could delete anyway.
  bool is_disposable(const GitPath& path) const;
  std::optional<bool> admits_for_worktrees(const wire::WriteAttempt& attempt, const GitPath& path) const;
  bool holds(const std::string& path, const Place& place);
  void watch_index(const std::string& work_tree);

  const SandboxPlan& plan_;
  const Site& site_;
  std::map<std::string, std::string> work_trees_;  // by git folder, for each writable folder's repository
  std::mutex watches_mutex_;
  std::map<std::string, IndexWatch> watches_;  // by work tree
  std::mutex mutex_;
  std::map<std::string, Lock> locks_;
  Strings written_;
};

}  // namespace keepup
