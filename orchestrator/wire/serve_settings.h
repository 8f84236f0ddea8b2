// Holds the settings that `keepup serve` hands to keepupd. keepup has no HTTP server in it, since loading one would
// slow every command, so it replaces itself with keepupd and passes the settings in a file descriptor.
#pragma once

#include "wire/client_messages.h"

namespace keepup::wire {

struct ServeSettings {
  Invocation invocation;
  std::string socket_path;  // empty for TCP
  std::uint16_t port = 0;
  std::string token;
  auto fields() { return std::tie(invocation, socket_path, port, token); }
};

}  // namespace keepup::wire
