#pragma once

#include "base/json.h"
#include "profile/source.h"

namespace keepup {

// What ties a signed record to one project: its first commit and, for a clone too shallow to have that, a digest of
// where it lives (its origin, else its folder).
Json project_mark(const Site& site);
bool has_project_mark(const Site& site, const Json& mark);

}  // namespace keepup
