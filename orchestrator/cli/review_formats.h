// Lays a draft's review out for a terminal or a pull request. What the draft's author wrote is escaped in both.
#pragma once

#include "base/json.h"

namespace keepup::cli {

std::string review_as_text(const Json& summary);
std::string review_as_markdown(const Json& summary);

}  // namespace keepup::cli
