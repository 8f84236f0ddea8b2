// Serves `keepup sandbox status`: finds out what sandboxes on this machine can enforce, by trying.
#pragma once

#include "daemon/supply.h"
#include "wire/client_messages.h"

namespace keepup {

// Starts an empty sandbox with the profile's back end, runtime and limits, and reports what its guest finds.
wire::EngineReport probe_backend(Supply& supply, const wire::Invocation& invocation);

}  // namespace keepup
