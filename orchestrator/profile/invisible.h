#pragma once

#include "profile/policy_file.h"

namespace keepup {

// One line for each rule or hidden path with a character that looks like a space, or like nothing. Text pasted from a
// web page often has one, and the pattern then matches nothing that anyone types.
Strings invisible_characters(const Profile& profile, const std::vector<PolicyFile>& policies);

}  // namespace keepup
