// Records the state of a workspace's protected paths, for the tripwire to compare.
#pragma once

#include "plan/plan.h"

namespace keepup {

// The state, at one moment, of all that the host may run or trust later and that a sandbox might change.
struct Snapshot {
  std::map<std::string, FileInfo> files;
  std::set<std::string> nested;                  // the `.git` of each repository that the host's `git status` enters
  std::map<std::string, std::string> unchecked;  // what could not be looked at, and why
};

// Never throws.
Snapshot take_snapshot(const SandboxPlan& plan, const Caller& caller);

}  // namespace keepup
