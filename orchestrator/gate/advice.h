#pragma once

#include "gate/gate.h"

namespace keepup {

// What a user is told at exit about each denied crossing, with the command or flag that would allow it.
Strings explain_denials(const std::vector<Denial>& denials, const Profile& profile, const std::string& workspace);

}  // namespace keepup
