// Checks for a pod's node whether a sidecar is ready. The node itself cannot reach the pod's closed network.
#pragma once

#include "base/text.h"

namespace keepup::guest {

// `words` are "PORT... [-- COMMAND...]". Waits some seconds for each port to be listened on, and then becomes the
// command. Gives the exit status.
int await_ports(const Strings& words);

}  // namespace keepup::guest
