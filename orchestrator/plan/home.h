#pragma once

#include "plan/plan.h"

namespace keepup {

// What the private home folder starts with.
std::vector<wire::HomeEntry> plan_home(const SandboxPlan& plan, const Site& site);

}  // namespace keepup
