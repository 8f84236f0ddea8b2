#pragma once

#include "wire/guest_messages.h"

namespace keepup::guest {

// Tries what a runtime or kernel may lack, and says in words what failed. It spoils the sandbox for any other use.
Strings find_gaps(wire::HostLink& link, const wire::Setup& setup);

}  // namespace keepup::guest
