#pragma once

#include <mutex>

#include "broker/file_ops.h"
#include "profile/host/index_watch.h"

namespace keepup {

// Knows which writes in the repository's git folders are ordinary work, and which lock files the sandbox holds.
class GitGuard {
 public:
  // Throws when an index that the sandbox can write directly cannot be watched.
  GitGuard(const SandboxPlan& plan, const Site& site);

  // True when the write to `path`, one end of `attempt`, needs nobody's approval.
  bool admits(const wire::WriteAttempt& attempt, const std::string& path, const Place& place);
  // True for the rename of a lock file, made by this sandbox, over `config` or HEAD. What it holds must be checked.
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
  // The git folders whose index or to-do lists were written since the last call.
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

  // The path relative to the innermost git folder that holds it; empty if none does.
  std::string name_of(const std::string& path) const;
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
