#pragma once

#include "base/text.h"
#include "broker/relay.h"

// Connections made in the host's network namespace. These sockets never go to a sandbox.
namespace keepup {

// The host's addresses as text, in the resolver's order. Throws when there are none.
Strings resolve_host(const std::string& host);

struct Outside {
  Fd socket;
  std::string address;
};

// Connects to the first of `addresses` that answers, trying the next after a quarter of a second. Throws if none does.
Outside connect_outside(const Strings& addresses, std::uint16_t port, const Wiring& wiring);

}  // namespace keepup
