#pragma once

#include "daemon/call.h"

namespace keepup {

// `run` and `up`: decide, then create.
void launch_sandbox(Call& call);
void exec_in_sandbox(Call& call);

// The fence is the one that `up` made. Policy and the ceiling are read afresh, and this call's flags apply on top.
Configuration configuration_for(const wire::Invocation& call, const Launched& launched);

}  // namespace keepup
