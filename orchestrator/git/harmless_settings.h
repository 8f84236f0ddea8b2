// Lists the git settings that a sandbox may change without asking.
#pragma once

#include "git/config.h"

namespace keepup {

// True for a setting that cannot make the host's git run a program, read or write another file, or send work elsewhere.
bool is_harmless(const GitSetting& setting);

}  // namespace keepup
