#pragma once

#include "base/text.h"

namespace keepup::guest {

// The attempts that `keepup sandbox test` makes from inside. They are here so that they need nothing of the image.
// Gives 0 if the attempt worked, 1 if it did not, and 2 if it is unknown.
int probe(const Strings& words);

}  // namespace keepup::guest
