// Defines the name that a file's content goes by.
#pragma once

#include <array>

namespace keepup {

// The SHA-1 by which git names a file's content.
using BlobId = std::array<char, 20>;

}  // namespace keepup
