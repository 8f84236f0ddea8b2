#include "yaml/encoding.h"

#include "base/error.h"
#include "base/text.h"

namespace keepup::yaml {
namespace {

constexpr const char* save_as_utf8 = "save the file as UTF-8";

std::string from_utf16(std::string_view bytes, bool little_endian, const std::string& file) {
  if (bytes.size() % 2 != 0) throw Error(cat(file, ": the UTF-16 text is cut short"), save_as_utf8);
  const auto unit = [&](std::size_t at) -> char32_t {
    const unsigned first = static_cast<unsigned char>(bytes[at]);
    const unsigned second = static_cast<unsigned char>(bytes[at + 1]);
    return little_endian ? second << 8U | first : first << 8U | second;
  };
  std::string out;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xfc00U) == 0xd800 && at + 2 < bytes.size() && (unit(at + 2) & 0xfc00U) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U | (unit(at) & 0x3ffU));
    }
    encode_utf8(code, out);
  }
  return out;
}

void check_characters(std::string_view text, const std::string& file) {
  int line = 1;
  while (!text.empty()) {
    char32_t code = 0;
    const std::size_t length = decode_utf8(text, code);
    if (length == 0 || (code < 0x20 && code != '\n' && code != '\t')) {
      throw Error(cat(file, ':', line, ": the byte ", printable(text.substr(0, 1)), " is not UTF-8 text"),
                  save_as_utf8);
    }
    if (code == '\n') ++line;
    text.remove_prefix(length);
  }
}

}  // namespace

std::string normalize_text(std::string_view bytes, const std::string& file) {
  std::string text(bytes);
  if (bytes.size() >= 2) {
    const bool little = bytes.starts_with("\xff\xfe") || (bytes[0] != '\0' && bytes[1] == '\0');
    const bool big = bytes.starts_with("\xfe\xff") || (bytes[0] == '\0' && bytes[1] != '\0');
    if (little || big) text = from_utf16(bytes, little, file);
  }
  while (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  text = replace_all(replace_all(std::move(text), "\r\n", "\n"), "\r", "\n");
  check_characters(text, file);
  return text;
}

}  // namespace keepup::yaml
