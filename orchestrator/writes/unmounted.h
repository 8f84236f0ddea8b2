// Handles a write to a folder that the sandbox was not given.
#pragma once

#include "gate/gate.h"
#include "wire/guest_messages.h"

namespace keepup {

// A write to a host folder that is not mounted cannot be served. Logs it, and leaves a request to mount the folder
// next time. Says nothing of paths that belong to the image or the sandbox, or that the host lacks too.
void report_unmounted(const Crossing& crossing, const wire::WriteAttempt& attempt, const GuestPath& home,
                      const Caller& caller, const std::string& engine_socket, Gate& gate);

}  // namespace keepup
