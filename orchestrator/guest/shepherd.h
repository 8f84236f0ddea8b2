// The shepherd is a process that is parent to one command, and stands where the user's shell would. It leads the
// command's session, because the kernel ignores Ctrl-Z for a job whose parent is in another. And it adopts the
// command's orphans, so that all that one command started can be told from the rest of a named sandbox.
#pragma once

#include <sys/types.h>

#include "base/fd.h"

namespace keepup::guest {

// Runs in the shepherd. Writes the command's wait status to `news` when it stops or ends, and exits with the last of
// its descendants.
[[noreturn]] void shepherd(pid_t command, Fd news);

// Signals every descendant of a shepherd, and whatever else is in its session.
void signal_family(pid_t shepherd, int number);

}  // namespace keepup::guest
