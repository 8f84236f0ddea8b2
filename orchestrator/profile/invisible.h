// Finds characters that do not show in rules and paths.
#pragma once

#include "profile/policy_file.h"

namespace keepup {

// One line for each rule or hidden path with a character that looks like a space, or like nothing. Text pasted from a
// web page often has one, and the pattern then matches nothing that anyone types.
Strings invisible_characters(const Profile& profile, const std::vector<PolicyFile>& policies);

// The words as a reader sees them: split at such spaces, and without the characters that do not show.
Strings words_as_seen(const Strings& words);

}  // namespace keepup
