// Searches folders for the `hide` patterns that have `**` in them.
#pragma once

#include <map>

#include "base/text.h"

namespace keepup {

// The paths that each pattern with `**` matches now. Of a folder above the `mounted` ones, only those are searched.
// Symlinks are matched, and not followed. Throws when a folder cannot be read, or there are too many files.
std::map<std::string, Strings> search_deep(const Strings& patterns, const Strings& mounted);

}  // namespace keepup
