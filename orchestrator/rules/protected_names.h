// Lists the files in a project that programs on the host run or trust just because of their names. A sandbox that could
// change one unnoticed would get its code run outside.
#pragma once

#include "base/text.h"

namespace keepup {

// The path of each such file in `root`, whether or not it exists.
Strings protected_by_name(const std::string& root);
// The start of `path`, up to the first name in it that is such a file's; empty if there is none.
std::string protected_part(std::string_view path);

}  // namespace keepup
