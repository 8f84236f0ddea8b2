// Copies the files of the workspace that a service is given. A mount would show it whatever appeared there later, and
// what is hidden.
#pragma once

#include "backend/runtime_folder.h"
#include "engine/engine.h"

namespace keepup {

// Makes the copies in `folder`, readable by any user, and gives their mounts. No symlink is followed.
std::vector<Bind> copy_service_files(const SandboxPlan& plan, const Image& image, const HostPath& folder);

}  // namespace keepup
