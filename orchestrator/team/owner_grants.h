// Lists the powers in a profile that only a team's owner may approve, and an admin may not.
#pragma once

#include "team/version.h"

namespace keepup {

// Each such power in words; empty if an admin may approve the version.
Strings owner_grants(const Version& version, const Strings& sensitive_tools);

}  // namespace keepup
