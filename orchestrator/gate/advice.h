// Words the denials of a run for the user.
#pragma once

#include "gate/denial_tally.h"
#include "profile/profile.h"

namespace keepup {

// What a user is told at exit about each denied crossing, with the command or flag that would allow it.
Strings explain_denials(const std::vector<DecidedCrossing>& denials, const Profile& profile,
                        const std::string& workspace);

}  // namespace keepup
