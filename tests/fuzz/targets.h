#pragma once

#include <map>
#include <string>
#include <string_view>

namespace keepup::fuzz {

// Each gives one input to one parser, and throws std::logic_error if a property that must always hold does not.
// The name is also that of its folder under corpus/.
const std::map<std::string, void (*)(std::string_view)>& targets();

}  // namespace keepup::fuzz
