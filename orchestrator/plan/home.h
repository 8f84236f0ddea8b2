// Plans the sandbox's private home folder, which has the path of the user's own and none of its content.
#pragma once

#include "base/caller.h"
#include "base/typed_path.h"
#include "plan/plan.h"

namespace keepup {

// Fills in what the private home folder and /tmp start with, and the image's symlinks. The mounts must be planned.
void plan_home(SandboxPlan& plan, const Caller& caller);

// True where tools keep their own state in the private home, so that a write there is not meant for the host.
bool is_tools_place(const GuestPath& path, const GuestPath& home);

}  // namespace keepup
