// Runs a Model Context Protocol server, through which an agent runs commands in a sandbox.
#pragma once

#include "wire/client_messages.h"

namespace keepup::agents {

// Serves on stdin and stdout until the client leaves.
void serve_mcp(wire::Launch base, const std::string& version);

}  // namespace keepup::agents
