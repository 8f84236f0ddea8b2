// Finds the names that the user's known_hosts files have for a host key.
#pragma once

#include "network/ssh/host_key.h"
#include "rules/host.h"

namespace keepup {

// Without ports. A name that is hashed or a pattern can only be tested, so it is found if it is among `guesses`. Those
// that are found come first, in their order. There are none for a key that is revoked.
Strings known_names(std::string_view known_hosts, const HostKey& host, const std::vector<Endpoint>& guesses);

}  // namespace keepup
