#pragma once

#include "base/json.h"

namespace keepup::cli {

// A draft's summary for a person. What its author wrote stays text in both.
std::string review_as_text(const Json& summary);
std::string review_as_markdown(const Json& summary);

}  // namespace keepup::cli
