// Follows what a sandbox does to the repositories that it can write. Whether git tracks a file decides whether it is
// fenced, so a sandbox could unfence one for the next run with `git add`. Each index is watched from before a sandbox
// can first change it. Thread-safe.
#pragma once

#include <mutex>

#include "git/index_watch.h"
#include "plan/plan.h"

namespace keepup {

class GitActivity {
 public:
  // Throws when an index that the sandbox can write directly cannot be watched.
  GitActivity(const SandboxPlan& plan, const Caller& caller);

  // Called around each write that the daemon performs. `will_write` throws for an index that cannot be watched.
  void will_write(const std::string& path);
  void has_written(const std::string& path);

  // The git folders whose index, to-do lists or worktree were written since the last call.
  Strings take_written();
  // The sensitive files that have entered an index since the last call.
  Strings take_tracked();
  // Call it once nothing in the sandbox runs.
  void close();

 private:
  void watch_index(const std::string& work_tree);

  const SandboxPlan& plan_;
  const Caller& caller_;
  std::map<std::string, std::string> work_trees_;  // by git folder, for each writable folder's repository
  std::mutex watches_mutex_;
  std::map<std::string, IndexWatch> watches_;  // by work tree
  std::mutex mutex_;
  Strings written_;
};

}  // namespace keepup
