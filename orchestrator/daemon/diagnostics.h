// Writes the daemon's own diagnostics to daemon.log. They are for what no client can be told, and are not the audit
// log.
#pragma once

#include <exception>
#include <string>

namespace keepup {

void log_failure(const std::string& doing, const std::exception& error);

}  // namespace keepup
