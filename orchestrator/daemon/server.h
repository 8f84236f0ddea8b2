// Runs the daemon's main loop, which accepts clients and decides when to exit.
#pragma once

#include <string>

#include "base/fd.h"

namespace keepup {

// Serves requests until told to stop, or until it has had nothing to do for a minute.
void serve_clients(const std::string& state_folder, const std::string& socket_path, Fd listener);

}  // namespace keepup
