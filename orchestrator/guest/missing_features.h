// Finds out, for `keepup sandbox status`, which features the kernel or the container runtime lacks.
#pragma once

#include "wire/guest_messages.h"

namespace keepup::guest {

// Tries each feature that keepup needs, and describes those that fail. This installs a filter that cannot be removed,
// so no command may run in this sandbox afterwards.
Strings find_missing_features(wire::HostLink& link, const wire::Setup& setup);

}  // namespace keepup::guest
