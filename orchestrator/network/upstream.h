// Resolves names and connects from the host's network namespace. These sockets are never handed to a sandbox, which
// could connect them elsewhere.
#pragma once

#include "base/text.h"
#include "network/relay_context.h"

namespace keepup {

// The host's addresses as text, in the resolver's order. Throws when there are none.
Strings resolve_host(const std::string& host);

struct Upstream {
  Fd socket;
  std::string address;
};

// Connects to the first of `addresses` that answers, trying the next after a quarter of a second. Throws if none does.
Upstream connect_upstream(const Strings& addresses, std::uint16_t port, const RelayContext& context);

}  // namespace keepup
