// Finds the paths that are protected by more than their own name.
#pragma once

#include "plan/plan.h"
#include "tree/tree_index.h"

namespace keepup {

// Those that the plan names, and wherever in the workspace a protected symlink leads, at any depth.
// `index` is the workspace's.
std::set<std::string> guarded_paths(const SandboxPlan& plan, const TreeIndex& index);

}  // namespace keepup
