// Works out which paths of its context a Dockerfile can read. Where the context is a whole project, sending only those
// keeps the image from being built again at each edit.
#pragma once

#include <optional>

#include "base/text.h"

namespace keepup {

// Patterns from the context's top, such as "/requirements*.txt". Nothing when that cannot be told, as where a variable
// names a file.
std::optional<Strings> context_sources(std::string_view dockerfile);

}  // namespace keepup
