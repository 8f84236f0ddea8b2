#pragma once

#include "cli/command.h"

namespace keepup::cli {

// All of these are made from the table of commands, so none can fall behind it.
std::string man_page(const Commands& commands);
std::string markdown_reference(const Commands& commands);
std::string bash_completion(const Commands& commands);
std::string zsh_completion(const Commands& commands);

}  // namespace keepup::cli
