#pragma once

#include "daemon/daemon.h"

namespace keepup {

// Starts an empty sandbox with the profile's back end, runtime and limits, and reports what its guest finds:
// {engine, spares, unenforced}.
Json survey_backend(Daemon& daemon, const wire::Invocation& invocation);

}  // namespace keepup
