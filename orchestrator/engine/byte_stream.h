// Opens a connection for a request that goes on as a stream in both directions.
#pragma once

#include "engine/peer.h"

namespace keepup {

// A socket to the URL's server. For https it carries the plain text. Throws, with the cause alone, on failure.
Fd open_byte_stream(const std::string& url, const Peer& peer);

}  // namespace keepup
