#pragma once

#include "rules/git_files.h"

namespace keepup {

// True for a setting that cannot make the host's git run a program, read or write another file, or send work elsewhere.
bool is_harmless(const GitSetting& setting);

}  // namespace keepup
