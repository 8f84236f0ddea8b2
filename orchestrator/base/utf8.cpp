#include "base/utf8.h"

#include <boost/locale/utf.hpp>

namespace keepup {

Character first_character(std::string_view text) {
  namespace utf = boost::locale::utf;
  const auto* next = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
  return utf::is_valid_codepoint(code) ? Character{code, static_cast<std::size_t>(next - text.begin())} : Character{};
}

std::size_t valid_utf8_length(std::string_view text) {
  std::size_t valid = 0;
  for (std::size_t length = 0; valid < text.size() && (length = first_character(text.substr(valid)).length) > 0;)
    valid += length;
  return valid;
}

}  // namespace keepup
