// Finishes the files of a sandbox that bubblewrap has begun, by attaching the mounts that the daemon has prepared.
#pragma once

#include <string>

#include "base/fd.h"

namespace keepup::guest {

// Makes the mount point if it is missing. Both throw on failure, and no command may run after that.
void attach_mount(const Fd& mount, const std::string& path);
// Call it after the last mount.
void make_root_read_only();

}  // namespace keepup::guest
