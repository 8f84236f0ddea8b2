// Reads as much of a Dockerfile as tells which paths of its context it can use.
#pragma once

#include <optional>

#include "base/text.h"

namespace keepup {

// Each is an instruction's words.
using Instructions = std::vector<Strings>;

// With continued lines joined, and comments left out.
Instructions dockerfile_instructions(std::string_view dockerfile);

// Patterns from the context's top, such as "/requirements*.txt". Nothing when that cannot be told, as where a variable
// names a file.
std::optional<Strings> context_sources(std::string_view dockerfile);
// The same, for only what is copied in before the last RUN, and so may be executed by the build.
std::optional<Strings> executed_sources(std::string_view dockerfile);

}  // namespace keepup
