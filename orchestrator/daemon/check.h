#pragma once

#include "daemon/call.h"

namespace keepup {

// Decides and logs `call.check`, under a named sandbox's fence or the one that a run would get. It needs no engine.
void serve_check(Call& call);

}  // namespace keepup
