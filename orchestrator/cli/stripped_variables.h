// Recovers the variables that an MCP client has left out of keepup's environment.
#pragma once

#include "base/environment.h"

namespace keepup::cli {

// Some MCP clients start a server with little more than HOME and PATH. keepup would then miss the user's policy, log
// and engine. If `own` has no XDG_* or DOCKER_* variable, this gives those of the nearest ancestor process that has
// some, as long as it is the same user's and has the same HOME.
Environment stripped_variables(const Environment& own);

}  // namespace keepup::cli
