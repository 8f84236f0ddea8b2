// Reads the caller's umask and resource limits, so that a sandboxed command can inherit them as any other would.
#pragma once

#include "wire/common_messages.h"

namespace keepup {

// This process's umask and resource limits. Call it before starting a thread.
wire::Inheritance own_inheritance();
// True when `caller` has a hard limit above that of `daemon`, which the daemon could then not pass on.
bool exceeds(const wire::Inheritance& caller, const wire::Inheritance& daemon);

}  // namespace keepup
