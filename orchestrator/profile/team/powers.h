#pragma once

#include "profile/team/version.h"

namespace keepup {

// What the version grants that only an owner may approve, in words; nothing if it is ordinary.
Strings owner_grants(const Version& version, const Strings& sensitive_tools);

// True for a widening that is about the machine rather than the project, which no signature can grant.
bool concerns_machine(const std::string& widening, const std::string& workspace);

}  // namespace keepup
