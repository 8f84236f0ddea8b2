// Gives the first process of a pod's container its link. A cluster logs all that such a process prints, and the link
// carries files and secrets, so it comes by an exec instead. The program that is started so passes on its own stdin and
// stdout, and stays, since the exec ends with it.
#pragma once

#include <sys/types.h>

#include "base/fd.h"

namespace keepup::guest {

struct HandedLink {
  Fd in;
  Fd out;
  pid_t carrier = 0;
};

// In the first process. Throws when none comes, as after a crash of the daemon.
HandedLink await_link();

// In the program that the exec has started.
[[noreturn]] void hand_over_link();

}  // namespace keepup::guest
