#pragma once

#include "profile/team/version.h"

namespace keepup::review {

// The lines that differ, each {key, from, to, effect}. The effect is widening, narrowing or, for what grants nothing,
// neutral. With no version before, the comparison is with the defaults.
Json::List changes_between(const std::optional<Version>& before, const Version& after, const Site& site);

}  // namespace keepup::review
