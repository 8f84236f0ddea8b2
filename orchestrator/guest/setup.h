// Prepares the sandbox from inside, once, before any command runs.
#pragma once

#include "wire/guest_messages.h"

namespace keepup::guest {

// Readies the private folders, gives up every privilege, and reports what the engine really applied.
wire::Ready set_up(const wire::Setup& setup);
// The private folders that have no room left.
Strings full_folders(const wire::Setup& setup);

// 0 for a mount point that cannot be reached.
std::vector<std::uint64_t> mount_inodes(const wire::Setup& setup);

}  // namespace keepup::guest
