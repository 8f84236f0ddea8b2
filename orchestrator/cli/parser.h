// Parses the command line, and finds the subcommand that it names.
#pragma once

#include "base/text.h"
#include "cli/command.h"

namespace keepup::cli {

// Runs the subcommand that the arguments name, and gives the exit status.
int dispatch(Strings words);

Commands all_commands();

}  // namespace keepup::cli
