#include "yaml/encoding.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/ostreamwrapper.h>

#include <sstream>

#include "base/error.h"
#include "base/text.h"

namespace keepup::yaml {
namespace {

Error not_text(const std::string& file, std::string_view text_before, const std::string& what) {
  return Error(cat(file, ':', std::ranges::count(text_before, '\n') + 1, ": ", what, " is not UTF-8 text"),
               "save the file as UTF-8");
}

std::string with_lf_line_ends(std::string text) {
  return replace_all(replace_all(std::move(text), "\r\n", "\n"), "\r", "\n");
}

// RapidJSON's reader tells the encoding by the first four bytes, in the way that YAML's specification lays down.
std::string decode(std::string_view bytes, const std::string& file) {
  // The reader knows no end but a NUL, which takes up to four bytes.
  const std::string terminated = cat(bytes, std::string(4, '\0'));
  rapidjson::MemoryStream raw(terminated.data(), terminated.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(raw);
  std::ostringstream text;
  rapidjson::OStreamWrapper output(text);
  while (input.Peek() != 0) {
    const std::size_t at = std::min(raw.Tell(), bytes.size()) - 1;
    if (!rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(input, output))
      throw not_text(file, with_lf_line_ends(text.str()), cat("the byte ", printable(bytes.substr(at, 1))));
  }
  if (raw.Tell() <= bytes.size()) throw not_text(file, with_lf_line_ends(text.str()), "the byte \\x00");
  return text.str();
}

}  // namespace

std::string normalize_text(std::string_view bytes, const std::string& file) {
  std::string text = with_lf_line_ends(decode(bytes, file));
  // Some editors add another byte-order mark each time that they save.
  while (text.starts_with("\ufeff")) text.erase(0, 3);
  const auto control =
      std::ranges::find_if(text, [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\t'; });
  if (control != text.end())
    throw not_text(file, {text.begin(), control}, cat("the byte ", printable({control, control + 1})));
  return text;
}

}  // namespace keepup::yaml
