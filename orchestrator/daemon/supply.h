// Groups the parts of the daemon that provide containers and clean up after them.
#pragma once

#include "backend/backend_cache.h"
#include "backend/pool.h"
#include "daemon/diagnostics.h"
#include "daemon/sweeper.h"
#include "workspace/setup/kept_lease.h"

namespace keepup {

struct Supply {
  StateFolder& state;
  BackendCache backends;
  WorkingCopies copies;
  Sweeper sweeper{state};
  Pool pool{[](const std::exception& error) { log_failure("starting a spare", error); }};
};

}  // namespace keepup
