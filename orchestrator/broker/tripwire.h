#pragma once

#include "broker/git_guard.h"
#include "broker/snapshot.h"

namespace keepup {

// Notices what mounts cannot prevent, for the whole life of a sandbox. Thread-safe.
class Tripwire {
 public:
  struct Finding {
    std::string path;
    std::string change;  // follows "was"
  };
  using Findings = std::vector<Finding>;

  Tripwire(const SandboxPlan& plan, const Site& site, GitGuard& git) : plan_(plan), site_(site), git_(git) {}

  // Call before a command starts. Gives the state now, and what has changed since the last command ended.
  std::pair<Snapshot, Findings> begin();
  // What has changed since `begin` gave that state.
  Findings end(const Snapshot& before);
  // In place of `end`, when keepup itself has failed. The next look then reports what the command changed.
  void cancel();
  // What has changed since the last command ended.
  Findings since_last_command();

 private:
  Findings changes_while_idle(const Snapshot& now);
  void add_git_findings(Findings& found);
  void mark_planted(const Snapshot& after, Findings& found) const;

  const SandboxPlan& plan_;
  const Site& site_;
  GitGuard& git_;
  std::mutex mutex_;
  int commands_ = 0;
  std::optional<Snapshot> last_;
};

// The protected paths that differ between two snapshots, or that one of them could not check.
Tripwire::Findings differences(const Snapshot& before, const Snapshot& after);

// A hidden path whose mask may be gone, because the host has replaced it or it cannot be looked at; else empty.
std::string dropped_mask(const SandboxPlan& plan);

}  // namespace keepup
