// Copies bytes between a sandbox's connection and a server, without reading more of them than a TLS hello.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string_view>

#include "network/relay_context.h"

namespace keepup {

struct RelayChecks {
  // Sees what the sandbox sends before any of it is passed on, until it gives true to pass that on or false to end the
  // connection.
  std::function<std::optional<bool>(std::string_view)> opening;
  // Asked ten times a second. False ends the connection.
  std::function<bool()> still_allowed;
};

// Copies both ways until both are done, passing on a half-close. Any failure resets both connections.
Traffic relay(int inside, int outside, RelayContext& context, const RelayChecks& checks);

}  // namespace keepup
