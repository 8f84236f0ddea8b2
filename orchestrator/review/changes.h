// Compares two versions of a profile line by line, and says of each change whether it widens or narrows the fence.
#pragma once

#include "team/version.h"

namespace keepup::review {

// `neutral` is for what grants nothing, such as a description.
enum class Direction { narrowing, neutral, widening };
constexpr std::array<std::string_view, 3> names_of(Direction /*tag*/) { return {"narrowing", "neutral", "widening"}; }

struct ChangedLine {
  std::string key;
  std::optional<std::string> from;  // none for a line that is added
  std::optional<std::string> to;    // none for one that is removed
  Direction direction = Direction::neutral;
};

// With no version before, the comparison is with the defaults.
std::vector<ChangedLine> changes_between(const std::optional<Version>& before, const Version& after,
                                         const Caller& caller);

}  // namespace keepup::review
