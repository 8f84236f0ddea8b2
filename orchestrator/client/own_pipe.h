#pragma once

#include "base/fd.h"

namespace keepup {

// A second descriptor for stdout, if that is an empty pipe which no other process can write; else none. Whoever holds a
// pipe can also read it, through /proc, so only such a pipe has nothing of anyone else's to show a sandbox.
// Call it before starting a thread or a process.
Fd unshared_stdout();

}  // namespace keepup
