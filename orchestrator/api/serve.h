#pragma once

#include "wire/client_messages.h"

namespace keepup::api {

// keepup is static and has no HTTP server in it, so `keepup serve` becomes keepupd with these in a file descriptor.
struct ServeSettings {
  wire::Invocation invocation;
  std::string socket_path;  // empty for TCP
  std::uint16_t port = 0;
  std::string token;
  auto fields() { return std::tie(invocation, socket_path, port, token); }
};

// Serves the HTTP API until a signal ends it, then takes down the sandboxes that it made.
void serve_api(const ServeSettings& settings);

}  // namespace keepup::api
