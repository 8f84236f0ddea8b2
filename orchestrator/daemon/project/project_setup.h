// Gets a launch its private directories, and first runs the project's set-up if that has not been done. The set-up is a
// run of its own, with its own gate and records, whose command is the guest program.
#pragma once

#include "daemon/run_context.h"
#include "workspace/setup/kept_lease.h"

namespace keepup {

// Launches the sandbox of a set-up, and returns once its command is over. True if its result is whole, and can no
// longer change.
using LaunchSetup = std::function<bool(RunContext& run, Configuration config)>;

inline bool needs_kept_folder(const Profile& profile) {
  return !profile.setup.steps.empty() || !profile.private_directories.empty();
}

class ProjectSetupRun {
 public:
  ProjectSetupRun(RunContext& run, const SandboxSpec& spec, std::string image_id, LaunchSetup launch)
      : run_(run), spec_(spec), image_id_(std::move(image_id)), launch_(std::move(launch)) {}

  // Throws when the set-up fails. Gives nothing when the gate did not admit it; see `status`.
  std::optional<KeptLease> obtain(WorkingCopies& copies);
  LaunchStatus status() const { return status_; }

 private:
  Fd await_turn(const SetupFolder& folder) const;
  bool run_steps(const std::string& into);
  void tell_progress(const std::string& line) const { run_.client->link().send(wire::Notice{line, true}); }

  RunContext& run_;
  const SandboxSpec& spec_;
  const std::string image_id_;
  const LaunchSetup launch_;
  LaunchStatus status_ = LaunchStatus::admitted;
};

}  // namespace keepup
