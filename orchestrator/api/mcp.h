#pragma once

#include "wire/client_messages.h"

namespace keepup::api {

// Serves the Model Context Protocol on stdin and stdout until the client leaves.
void serve_mcp(wire::Launch base, const std::string& version);

}  // namespace keepup::api
