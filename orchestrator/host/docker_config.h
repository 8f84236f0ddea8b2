// Finds the container engine as Docker's own client would, from the environment and its config.json.
#pragma once

#include "base/caller.h"
#include "base/units.h"

namespace keepup {

struct EngineAddress {
  std::string url;          // unix://, tcp:// or ssh://
  std::string socket;       // for unix://
  std::string origin;       // what chose it, for messages; empty for a default location
  std::string alternative;  // when the user may not open `socket`, another engine's that the user may
  // How long to wait for the engine's answer to a request, and to the first ping. KEEPUP_ENGINE_TIMEOUT sets both.
  Duration patience = std::chrono::minutes(1);
  Duration ping_patience = std::chrono::seconds(10);

  // For an engine on another machine.
  std::string user;
  std::string host;
  std::uint16_t port = 0;  // 0 for the usual one
  std::string far_socket;  // where ssh leads, if not to the usual one
  std::string tls_folder;  // with ca.pem, cert.pem and key.pem; empty for no TLS
  bool verifies_tls = true;
  Environment environment;  // for ssh

  bool is_local() const { return !socket.empty(); }
};

// A configured address is used whether or not it answers. Throws for one that is malformed.
EngineAddress find_engine(const Environment& environment);
// How long to wait for an answer from an engine or a cluster, if KEEPUP_ENGINE_TIMEOUT says.
std::optional<Duration> engine_timeout(const Environment& environment);

// A credential helper, ssh or Docker's client runs outside the fence, so PATH may not lead into the workspace, where a
// sandbox could have planted a program of that name.
Environment environment_for_helpers(const Caller& caller);

// For a file with the login to an engine or a cluster. Throws if a sandbox would be sent it, or could change it.
void require_outside_workspace(const std::string& path, const Caller& caller);

// The engine's socket, which has to be kept out of sandboxes because it gives control of the host. Empty if there is
// none to find.
std::string known_engine_socket(const Environment& environment);

// The text of config.json, checked to be JSON; "null" when there is no such file.
std::string docker_config_text(const Environment& environment);

}  // namespace keepup
