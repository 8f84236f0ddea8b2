#pragma once

#include "wire/guest_messages.h"

namespace keepup::guest {

// Becomes the command's user for good: no capability can be regained, and the command cannot inspect this process.
void drop_privileges(const wire::Setup& setup);
// Where the kernel can (Landlock 9), refuses connections to unix sockets made outside the sandbox.
void fence_off_host_sockets();

}  // namespace keepup::guest
