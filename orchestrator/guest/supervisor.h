// Runs the main loop of keepup-guest, the first process in a sandbox.
#pragma once

#include "wire/guest_messages.h"

namespace keepup::guest {

class RemoteEnd;

// Sets the sandbox up as the daemon says, then starts, watches and reaps its commands until the link closes.
void supervise(wire::HostLink& link, RemoteEnd* remote = nullptr);

}  // namespace keepup::guest
