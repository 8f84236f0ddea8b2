// Builds the JSON documents that `keepup draft review` and `keepup draft history` print.
#pragma once

#include "review/draft.h"

namespace keepup::review {

// All that a reviewer is shown of the draft. A publication keeps its diff, grants and budget.
Json summarize(const Draft& draft, const Version& version);

// Every record with the result of verifying it, oldest first.
Json::List history_of(const Draft& draft);

}  // namespace keepup::review
