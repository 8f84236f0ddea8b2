// Makes the attempts, such as writes and connections, by which `keepup sandbox test` checks a sandbox from inside. They
// are part of the guest so that they need no program from the image.
#pragma once

#include "base/text.h"

namespace keepup::guest {

// Gives 0 if the attempt that `words` name worked, 1 if it did not, and 2 if there is no such attempt.
int probe(const Strings& words);

}  // namespace keepup::guest
