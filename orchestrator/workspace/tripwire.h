// Reports changes to protected paths that no mount could prevent, such as a new `.envrc` or a nested repository.
#pragma once

#include "workspace/change_set.h"
#include "workspace/git_activity.h"
#include "workspace/snapshot.h"

namespace keepup {

// One lasts for the whole life of a sandbox. Thread-safe.
class Tripwire {
 public:
  Tripwire(const SandboxPlan& plan, const Caller& caller, GitActivity& git) : plan_(plan), caller_(caller), git_(git) {}

  // Call before a command starts. Gives the state now, and what has changed since the last command ended.
  std::pair<Snapshot, std::vector<PathChange>> begin();
  // What has changed since `begin` gave that state.
  std::vector<PathChange> end(const Snapshot& before);
  // In place of `end`, when keepup itself has failed. The next look then reports what the command changed.
  void cancel();
  // What has changed since the last command ended.
  std::vector<PathChange> since_last_command();

 private:
  std::vector<PathChange> changes_while_idle(const Snapshot& now);
  void add_git_changes(std::vector<PathChange>& found);
  void mark_planted(const Snapshot& after, std::vector<PathChange>& found) const;

  const SandboxPlan& plan_;
  const Caller& caller_;
  GitActivity& git_;
  std::mutex mutex_;
  int commands_ = 0;
  std::optional<Snapshot> last_;
};

// The protected paths that differ between two snapshots, or that one of them could not check.
std::vector<PathChange> differences(const Snapshot& before, const Snapshot& after);

}  // namespace keepup
