#include "base/random.h"

#include <sys/random.h>

#include <string_view>

#include "base/error.h"

namespace keepup {

std::string random_hex(std::size_t bytes) {
  std::string digits(2 * bytes, '\0');
  if (getrandom(digits.data(), digits.size(), 0) != std::ssize(digits)) throw system_error("cannot get random bytes");
  for (char& digit : digits) digit = std::string_view("0123456789abcdef")[static_cast<unsigned char>(digit) & 15U];
  return digits;
}

}  // namespace keepup
