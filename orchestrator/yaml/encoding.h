// Turns a file's bytes into text, however an editor has saved it.
#pragma once

#include <string>
#include <string_view>

namespace keepup::yaml {

// UTF-8 text with LF line ends and no byte-order mark, from UTF-8 or UTF-16 with any line ends.
std::string normalize_text(std::string_view bytes, const std::string& file);

}  // namespace keepup::yaml
