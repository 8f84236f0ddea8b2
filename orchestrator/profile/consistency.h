// Checks a whole profile, once all its layers have been applied.
#pragma once

#include "profile/profile.h"

namespace keepup {

// Throws for settings that are each valid but cannot work together.
void check_consistency(const Profile& profile);

}  // namespace keepup
