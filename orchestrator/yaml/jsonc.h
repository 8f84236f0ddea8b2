// Reads JSON as editors write their settings: with comments, and with commas before a closing bracket.
#pragma once

#include "yaml/node.h"

namespace keepup::yaml {

// Each value's place is the file and the keys that lead to it. A number or a boolean becomes its text.
Node parse_jsonc(std::string_view bytes, const std::string& file);

}  // namespace keepup::yaml
