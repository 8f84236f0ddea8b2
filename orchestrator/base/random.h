// Makes names that nobody can guess, for runs, sandboxes and temporary files.
#pragma once

#include <string>

namespace keepup {

// `bytes` bytes from the kernel's generator, as twice as many hexadecimal digits.
std::string random_hex(std::size_t bytes);

}  // namespace keepup
