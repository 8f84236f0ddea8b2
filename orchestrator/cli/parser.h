#pragma once

#include "base/text.h"

namespace keepup::cli {

// Runs the subcommand that the arguments name, and gives the exit status.
int dispatch(Strings words);

}  // namespace keepup::cli
