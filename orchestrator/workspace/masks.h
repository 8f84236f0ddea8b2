// Notices a mask that no longer hides its file. The kernel drops a mount when the host replaces the file beneath it, as
// editors do when they save, and the sandbox can then read the new one.
#pragma once

#include "plan/fence.h"

namespace keepup {

// A hidden path that the host has replaced, or that cannot be looked at; else empty.
HostPath dropped_mask(const Fence& fence);

// The host's folders that private directories are mounted on, as they are now. Such a mount drops as a mask does.
std::map<std::string, FileInfo> private_mount_points(const Fence& fence);

}  // namespace keepup
