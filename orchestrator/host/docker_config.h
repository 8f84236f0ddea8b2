// Finds the container engine as Docker's own client would, from the environment and its config.json.
#pragma once

#include "base/environment.h"
#include "base/units.h"

namespace keepup {

struct EngineAddress {
  std::string socket;
  std::string origin;       // what chose it, for messages; empty for a default location
  std::string alternative;  // when the user may not open `socket`, another engine's that the user may
  // How long to wait for the engine's answer to a request, and to the first ping. KEEPUP_ENGINE_TIMEOUT sets both.
  Duration patience = std::chrono::minutes(1);
  Duration ping_patience = std::chrono::seconds(10);
};

// A configured address is used whether or not it answers. Throws for one that is not a unix socket.
EngineAddress find_engine(const Environment& environment);
// The engine's socket, which has to be kept out of sandboxes because it gives control of the host. Empty if there is
// none to find.
std::string known_engine_socket(const Environment& environment);

// The text of config.json, checked to be JSON; "null" when there is no such file.
std::string docker_config_text(const Environment& environment);

}  // namespace keepup
