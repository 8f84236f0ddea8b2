// A workspace stands for the project's files while one sandbox works on them. It says what each command has changed.
// The local workspace is a folder on this machine, mounted: the project's own, or a stage's copy of it.
#pragma once

#include "plan/plan.h"
#include "workspace/change_set.h"
#include "workspace/history/histories.h"
#include "workspace/stage/stage_copy.h"

namespace keepup {

// The state of the workspace before one command. Dropped unused, as when keepup itself fails, it leaves that command's
// protected paths to the workspace's next report.
class Checkpoint {
 public:
  virtual ~Checkpoint() = default;
  // Call it once, when the command has ended. `has_exited` is false if the guest has not said so.
  virtual ChangeSet changes_since(bool has_exited) = 0;
};

// A write that the daemon performs for a sandbox.
struct BrokeredWrite {
  std::uint64_t command = 0;
  HostPath path;
  bool may_destroy = false;  // what is at the path now
};

// Thread-safe.
class Workspace {
 public:
  struct Beginning {
    std::unique_ptr<Checkpoint> checkpoint;
    ChangeSet while_idle;  // what has changed since the last command ended
  };

  virtual ~Workspace() = default;

  // These two throw when the profile demands a history, and the present state cannot be saved. `begin_idle` is for a
  // named sandbox that has come up.
  virtual void begin_idle(StepLabel label) = 0;
  virtual Beginning begin_command(std::uint64_t command, StepLabel label) = 0;
  // Call it once, when a named sandbox has ended.
  virtual ChangeSet changes_since_last_command() = 0;

  // If `will_write` throws, the write could not be accounted for, and must not be made.
  virtual void will_write(const BrokeredWrite& write) = 0;
  virtual void has_written(const BrokeredWrite& write) = 0;

  // Call it once nothing in the sandbox runs, after the last report. It leaves for later runs what they must know.
  virtual void close() = 0;
};

// What a launch has settled about its workspace's history.
struct HistorySetup {
  Histories& histories;
  HistoryLimits limits;
  StagedLaunch stage;
  std::optional<StageCopy> copy;  // for a staged launch
};

// The plan, the caller and the reports must outlive it. Throws when git's index is writable and cannot be watched.
std::unique_ptr<Workspace> local_workspace(const SandboxPlan& plan, const Caller& caller, const std::string& sandbox_id,
                                           HistorySetup history, WriteReports& reports);

}  // namespace keepup
