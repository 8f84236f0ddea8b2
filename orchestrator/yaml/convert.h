// Converts between YAML and JSON values.
#pragma once

#include "base/json.h"
#include "yaml/node.h"

namespace keepup::yaml {

// Scalars stay the text that was typed.
Json to_json(const Node& node);
// A document that `parse` reads back as the same text values.
std::string emit(const Json& value);

}  // namespace keepup::yaml
