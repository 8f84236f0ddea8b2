// A workspace stands for the project's files while one sandbox works on them. It says what each command has changed.
// The direct workspace is the host's own folder, mounted.
#pragma once

#include "plan/plan.h"
#include "workspace/change_set.h"

namespace keepup {

// The state of the workspace before one command. Dropped unused, as when keepup itself fails, it leaves that command's
// changes to the workspace's next report.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;
  // Call it once, when the command has ended.
  virtual ChangeSet changes_since() = 0;
};

// Thread-safe.
class Workspace {
 public:
  struct Beginning {
    std::unique_ptr<Checkpoint> checkpoint;
    ChangeSet while_idle;  // what has changed since the last command ended
  };

  virtual ~Workspace() = default;

  virtual Beginning begin_command() = 0;
  virtual ChangeSet changes_since_last_command() = 0;

  // The daemon calls these around each write that it performs for the sandbox. If `will_write` throws, the write could
  // not be accounted for, and must not be made.
  virtual void will_write(const HostPath& path) = 0;
  virtual void has_written(const HostPath& path) = 0;

  // Call it once nothing in the sandbox runs, after the last report. It leaves for later runs what they must know.
  virtual void close() = 0;
};

// The plan and the caller must outlive it. Throws when git's index is writable and cannot be watched.
std::unique_ptr<Workspace> direct_workspace(const SandboxPlan& plan, const Caller& caller,
                                            const std::string& sandbox_id);

}  // namespace keepup
