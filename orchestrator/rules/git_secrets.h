#pragma once

#include "rules/git_files.h"

namespace keepup {

// True for a setting of the user's that holds a credential, or tells git how to fetch one. These stay outside.
bool concerns_credentials(const GitSetting& setting);

}  // namespace keepup
