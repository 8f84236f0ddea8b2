#pragma once

#include "daemon/call.h"

namespace keepup {

// `run` and `up`: decide, then create.
void launch_sandbox(Call& call);
void exec_in_sandbox(Call& call);

}  // namespace keepup
