// Derives the profile that a project's set-up runs under.
#pragma once

#include "profile/profile.h"

namespace keepup {

// It has the same fence, with the set-up's own hosts, and without what only the command needs.
Profile setup_profile(Profile profile, const Caller& caller);

}  // namespace keepup
