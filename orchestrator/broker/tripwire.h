#pragma once

#include "plan/plan.h"

namespace keepup {

// Notices what mounts cannot prevent.
class Tripwire {
 public:
  struct Finding {
    std::string path;
    std::string change;
  };

  // Notes the state of the protected paths now.
  explicit Tripwire(const SandboxPlan& plan);

  // Protected paths that differ from then. `git_folders` are those whose index or to-do lists were written.
  std::vector<Finding> findings(const Strings& git_folders) const;

 private:
  using Snapshot = std::map<std::string, FileInfo>;
  Snapshot snapshot() const;
  void add_git_findings(const std::string& git_folder, std::vector<Finding>& found) const;

  const SandboxPlan& plan_;
  std::int64_t began_ns_;
  Snapshot before_;
};

// A hidden path that the host has replaced, so that its mask is gone and the new file can be read; else empty.
std::string dropped_mask(const SandboxPlan& plan);

}  // namespace keepup
