// Gives up the privileges that the guest needed for its set-up, before the first command runs.
#pragma once

#include "wire/guest_messages.h"

namespace keepup::guest {

// True where the caller's files show as root's: under a rootless engine, or bubblewrap run by an ordinary user.
bool is_callers_root(const wire::Setup& setup);

// Makes the kernel's settings and the host's device files read-only, as a container engine would. A command that runs
// as the real root could otherwise change them.
void seal_kernel_files();

// Becomes the command's user for good: no capability can be regained, and the command cannot inspect this process.
void drop_privileges(const wire::Setup& setup);
// For a process that stays the user that it is.
void drop_capabilities();

// A part of both. It also keeps other processes from tracing this one.
void forbid_new_privileges();

// Where the kernel can (Landlock 9), refuses connections to unix sockets made outside the sandbox.
void fence_off_host_sockets();

}  // namespace keepup::guest
