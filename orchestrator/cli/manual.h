// Generates the man page, the command reference and shell completion from the table of commands, so that none can fall
// behind it.
#pragma once

#include "cli/command.h"

namespace keepup::cli {

std::string man_page(const Commands& commands);
std::string markdown_reference(const Commands& commands);
std::string bash_completion(const Commands& commands);
std::string zsh_completion(const Commands& commands);

}  // namespace keepup::cli
