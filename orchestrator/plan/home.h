#pragma once

#include "plan/plan.h"

namespace keepup {

// Fills in what the private home folder and /tmp start with, and the image's symlinks. The mounts must be planned.
void plan_home(SandboxPlan& plan, const Site& site);

// True where tools keep their own state in the private home, so that a write there is not meant for the host.
bool is_tools_place(const std::string& path, const std::string& home);

}  // namespace keepup
