#pragma once

#include "base/environment.h"
#include "base/units.h"

// What Docker's own client would read from the environment and from config.json.
namespace keepup {

struct EngineAddress {
  std::string socket;
  std::string origin;       // what chose it, for messages; empty for a default location
  std::string alternative;  // when the user may not open `socket`, another engine's that the user may
  // How long an answer may take, and the first one. KEEPUP_ENGINE_TIMEOUT sets both.
  Duration patience = std::chrono::minutes(1);
  Duration ping_patience = std::chrono::seconds(10);
};

// A configured address is used whether or not it answers. Throws for one that is not a unix socket.
EngineAddress find_engine(const Environment& environment);

// The registry host in an image reference; "docker.io" when it names none.
std::string registry_of(const std::string& reference);
// The X-Registry-Auth value for pulling `reference`, from config.json or a credential helper; empty if there is none.
std::string registry_auth(const std::string& reference, const Environment& environment);
// The X-Registry-Config value for a build: the credentials of every registry that config.json names.
std::string build_auth(const Environment& environment);

// The same socket, to be kept out of sandboxes; empty if there is none to find.
std::string known_engine_socket(const Environment& environment);

}  // namespace keepup
