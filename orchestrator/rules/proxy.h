// Chooses the proxy that the caller's variables name for a connection.
#pragma once

#include "base/environment.h"
#include "rules/host.h"

namespace keepup {

// The caller's proxy for a connection, from https_proxy, http_proxy, all_proxy and no_proxy; empty for none.
std::string proxy_for(const Endpoint& endpoint, bool plain_http, const Environment& environment);

}  // namespace keepup
