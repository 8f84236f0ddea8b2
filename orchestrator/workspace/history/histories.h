// Holds the histories that a daemon has open, and the recorders that write to them, and does their upkeep. Thread-safe.
#pragma once

#include "base/workers.h"
#include "workspace/history/recorder.h"

namespace keepup {

class Histories {
 public:
  explicit Histories(std::string state_folder) : folders_{.state = std::move(state_folder)} {}

  // Nothing is created before its first turn. Without `keeps_content` it only lists changes; see ProjectHistory.
  std::shared_ptr<ProjectHistory> of(const std::string& workspace, bool keeps_content = true);
  bool exists_for(const std::string& workspace) const;
  // The workspaces that have a history on disk.
  Strings all_workspaces() const;

  void add(const std::shared_ptr<Recorder>& recorder);
  bool is_recording(const std::string& workspace);
  // Cuts the steps of each of this daemon's sandboxes in a workspace.
  std::vector<Step> cut(const std::string& workspace, const std::string& message = {});
  // Only of those in which no command is running.
  void cut_background(const std::string& workspace);

  // Call it about twice a second. What may take long is done in the background, and most of it only when `is_idle`.
  void tick(bool is_idle, const std::function<void(const std::exception&)>& on_failure);

 private:
  struct Open {
    std::shared_ptr<ProjectHistory> history;
    Clock::time_point last_used;
  };

  std::vector<std::shared_ptr<Recorder>> live_recorders();
  Strings due_for_upkeep(const std::vector<std::shared_ptr<ProjectHistory>>& open) const;

  const Folders folders_;
  std::mutex mutex_;
  std::map<std::pair<std::string, bool>, Open> open_;
  std::vector<std::weak_ptr<Recorder>> recorders_;
  Workers cutting_{1};
  Workers upkeep_{1};
};

// The one that a sandbox with this plan records to.
inline std::shared_ptr<ProjectHistory> history_for(const SandboxPlan& plan, Histories& histories) {
  return histories.of(plan.workspace, plan.profile.history || plan.stages_changes());
}

}  // namespace keepup
