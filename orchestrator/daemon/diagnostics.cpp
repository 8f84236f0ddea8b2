#include "daemon/diagnostics.h"

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace keepup {

void log_failure(const std::string& doing, const std::exception& error) {
  spdlog::warn("{}: {}", doing, printable(error.what()));
}

}  // namespace keepup
