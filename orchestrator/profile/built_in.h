// Holds the built-in profiles, policy and lists, which need no file on the user's machine.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace keepup {

// The data files compiled into the programs, by their path in the source tree.
const std::map<std::string, std::string_view>& built_in_files();

}  // namespace keepup
