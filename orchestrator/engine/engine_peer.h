// Turns an engine's address into the way to it.
#pragma once

#include "engine/peer.h"
#include "host/docker_config.h"

namespace keepup {

// Reads the certificates, or finds ssh. Throws when they are not there.
Peer peer_for(const EngineAddress& address);

// What a request's path follows.
std::string base_url_of(const EngineAddress& address);

}  // namespace keepup
