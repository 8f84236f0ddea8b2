// Ties a signed record to its project, so that it cannot be copied into another to get a profile trusted there.
#pragma once

#include "base/caller.h"
#include "base/json.h"

namespace keepup {

// A project is known by its first commit and, for a clone too shallow to have that, by a digest of where it lives (its
// origin, else its folder).
Json project_identity(const Caller& caller);
bool has_project_identity(const Caller& caller, const Json& identity);

}  // namespace keepup
