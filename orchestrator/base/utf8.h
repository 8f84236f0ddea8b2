// Reads UTF-8 one character at a time, for code that has to treat invalid bytes differently from text.
#pragma once

#include <string_view>

namespace keepup {

struct Character {
  char32_t code = 0;
  std::size_t length = 0;  // in bytes; 0 when the bytes are not valid UTF-8
};

// `text` must not be empty.
Character first_character(std::string_view text);
// How many bytes at the start of `text` are whole, valid characters.
std::size_t valid_utf8_length(std::string_view text);

}  // namespace keepup
