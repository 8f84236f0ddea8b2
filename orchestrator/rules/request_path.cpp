#include "rules/request_path.h"

#include <cctype>

#include "base/error.h"
#include "base/path.h"

namespace keepup {
namespace {

// The byte that the `%XX` at the start of `text` stands for.
std::optional<char> escaped_byte(std::string_view text) {
  const auto is_digit = [&](std::size_t at) { return std::isxdigit(static_cast<unsigned char>(text[at])) != 0; };
  if (text.size() < 3 || text[0] != '%' || !is_digit(1) || !is_digit(2)) return std::nullopt;
  return static_cast<char>(parse_integer(text.substr(1, 2), 16).value_or(0));
}

std::string escape_of(char letter) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  const auto byte = static_cast<unsigned char>(letter);
  return {'%', digits[byte >> 4U], digits[byte & 15U]};
}

// Each proxy in front of a server may decode once more.
std::string decoded_again_and_again(std::string text) {
  constexpr int most_rounds = 4;
  for (int round = 0; round < most_rounds && contains(text, '%'); ++round) text = percent_decoded(text);
  return text;
}

// A decoded segment as the segments that a server may see in it. Servlets drop what follows a `;`.
Strings segments_within(const std::string& decoded) {
  Strings segments = split(replace_each(decoded, "\\?#", '/'), '/');
  for (std::string& segment : segments) segment = std::string(trim(segment.substr(0, segment.find(';'))));
  return segments;
}

std::string lenient_path(const std::string& normal, bool splits_at_escapes, bool drops_suffixes) {
  std::string path;
  for (const std::string& written : split(normal, '/')) {
    Strings segments = segments_within(lower(decoded_again_and_again(written)));
    if (!splits_at_escapes) segments = {join(segments, "%2f")};
    for (std::string& segment : segments) {
      // Windows drops a final dot, forges a `.git`, and Rails a `.json`.
      segment.erase(segment.find_last_not_of('.') + 1);
      if (drops_suffixes && (segment.ends_with(".git") || segment.ends_with(".json")))
        segment.erase(segment.rfind('.'));
      if (!segment.empty()) path += cat('/', segment);
    }
  }
  return path;
}

void require_one_meaning(const std::string& segment) {
  const std::string decoded = decoded_again_and_again(segment);
  const Strings within = segments_within(decoded);
  if (contains(within, "..") || contains(within, "."))
    throw Error(cat("the path hides a dot segment in '", segment, "', which servers read differently"));
  // The last two bytes start UTF-8's overlong spellings of a dot and a slash.
  if (decoded.find_first_of(std::string_view("\0\xc0\xc1", 3)) != std::string::npos || contains(segment, '#'))
    throw Error(cat("the path has a character in '", segment, "' that servers read differently"));
  for (std::size_t at = segment.find('%'); at != std::string::npos; at = segment.find('%', at + 1)) {
    if (!escaped_byte(std::string_view(segment).substr(at)))
      throw Error(cat("the path has a '%' in '", segment, "' that starts no escape"));
  }
}

}  // namespace

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte = escaped_byte(text);
    decoded += byte.value_or(text.front());
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

std::string resolve_dot_segments(std::string_view path) {
  std::string resolved;
  while (!path.empty()) {
    const std::string segment(path.substr(1, path.find('/', 1) - 1));
    path.remove_prefix(segment.size() + 1);
    const std::string decoded = percent_decoded(segment);
    if (decoded == ".." && !resolved.empty()) resolved.erase(resolved.rfind('/'));
    if (decoded != "." && decoded != "..") {
      require_one_meaning(segment);
      resolved += cat('/', segment);
    } else if (path.empty()) {
      resolved += '/';
    }
  }
  return resolved;
}

std::string normal_path(std::string_view path) {
  std::string normal;
  while (!path.empty()) {
    const auto escaped = escaped_byte(path);
    const char letter = escaped.value_or(path.front());
    const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                          contains(std::string_view("-._~@:+,="), letter) ||
                          (!escaped && letter > ' ' && letter < '\x7f');
    normal += is_plain ? cat(letter) : escape_of(letter);
    path.remove_prefix(escaped ? 3 : 1);
  }
  return normal;
}

bool path_matches_whole(const std::string& pattern, const std::string& path) {
  // No path holds the added name.
  return path_match(cat(pattern, "/\n"), cat(path, "/\n"));
}

Strings plain_readings(const std::string& normal) { return {normal, replace_all(normal, "%2F", "/")}; }

Strings lenient_readings(const std::string& normal) {
  return {lenient_path(normal, true, true), lenient_path(normal, true, false), lenient_path(normal, false, true),
          lenient_path(normal, false, false)};
}

}  // namespace keepup
