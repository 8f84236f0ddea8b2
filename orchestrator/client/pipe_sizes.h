// Defines the two sizes of pipe that a command's streams use.
#pragma once

#include <cstddef>

namespace keepup {

// In bytes: what a new pipe holds, and the most that an ordinary user may ask for.
constexpr std::size_t usual_pipe = std::size_t{64} << 10U;
constexpr std::size_t large_pipe = std::size_t{1} << 20U;

}  // namespace keepup
