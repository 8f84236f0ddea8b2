#include "base/text.h"

#include <array>
#include <cctype>
#include <charconv>
#include <numeric>

#include "base/utf8.h"

namespace keepup {
namespace {

bool steers_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || (code >= 0x200b && code <= 0x200f) ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

std::string escape_byte(char byte) {
  if (byte == '\n') return "\\n";
  if (byte == '\r') return "\\r";
  if (byte == '\t') return "\\t";
  constexpr std::string_view digits = "0123456789abcdef";
  const auto value = static_cast<unsigned char>(byte);
  return cat("\\x", digits[value >> 4U], digits[value & 15U]);
}

std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < right.size(); ++j) {
      const std::size_t changed = diagonal + (letter == right[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({changed, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

bool has_text(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

Strings split(std::string_view text, char separator) {
  Strings parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string out;
  for (std::size_t i = 0; i < parts.size(); ++i) out.append(i == 0 ? "" : separator).append(parts[i]);
  return out;
}

std::string abridged(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xC0U) == 0x80U) --most;  // not inside a character
  return cat(text.substr(0, most), "...");
}

std::string some_of(const Strings& names) {
  constexpr std::size_t most_named = 10;
  if (names.size() <= most_named) return join(names, ", ");
  return cat(join({names.begin(), names.begin() + most_named}, ", "), " and ", names.size() - most_named, " more");
}

std::string lower(std::string_view text) {
  std::string out(text);
  for (char& letter : out) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return out;
}

std::string upper(std::string_view text) {
  std::string out(text);
  std::ranges::transform(out, out.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return out;
}

std::string folded(std::string_view name) { return replace_all(replace_all(lower(name), "_", ""), "-", ""); }

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string replace_each(std::string text, std::string_view letters, char to) {
  std::ranges::replace_if(
      text, [&](char letter) { return contains(letters, letter); }, to);
  return text;
}

std::optional<std::int64_t> parse_integer(std::string_view text, int base) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    const std::string_view piece = text.substr(0, std::max<std::size_t>(length, 1));
    if (length != 0 && !steers_terminal(code)) {
      out.append(piece);
    } else {
      for (const char byte : piece) out += escape_byte(byte);
    }
    text.remove_prefix(piece.size());
  }
  return out;
}

std::string shell_quote(std::string_view word) {
  std::string text(word);
  if (only_has(word, "_@%+=:,./-")) return text;
  if (printable(word) == word) return cat('\'', replace_all(text, "'", "'\\''"), '\'');
  return cat("$'", printable(replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'")), '\'');
}

std::string shell_line(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

bool glob_match(std::string_view pattern, std::string_view text) {
  std::size_t p = 0;
  std::size_t star = std::string_view::npos;
  std::size_t resume = 0;
  for (std::size_t t = 0; t < text.size();) {
    if (p < pattern.size() && pattern[p] == '*') {
      star = ++p;
      resume = t;
    } else if (p < pattern.size() && (pattern[p] == '?' || pattern[p] == text[t])) {
      ++p;
      ++t;
    } else if (star != std::string_view::npos) {
      p = star;
      t = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', p) == std::string_view::npos;
}

std::string suggest(std::string_view typed, const Strings& choices) {
  const std::string wanted = lower(typed.substr(0, 100));
  const auto distance = [&](const std::string& choice) { return edit_distance(wanted, choice); };
  const auto best = std::ranges::min_element(choices, {}, distance);
  if (best != choices.end() && distance(*best) <= std::max<std::size_t>(2, wanted.size() / 3)) {
    return cat("did you mean '", *best, "'?");
  }
  return cat("use one of: ", join(choices, ", "));
}

std::vector<char*> c_strings(const Strings& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string markdown_text(const std::string& text) {
  std::string cell;
  for (const char letter : printable(text)) {
    if (letter == '<' || letter == '>' || letter == '&') {
      cell += letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : "&amp;";
      continue;
    }
    if (contains(std::string_view("\\`*_[]()|!~#$@"), letter)) cell += '\\';
    cell += letter;
  }
  return replace_all(replace_all(std::move(cell), "://", "\\://"), "www.", "www\\.");
}

bool only_has(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains(punctuation, letter);
  });
}

bool is_plain_name(std::string_view name) { return name.size() <= 64 && only_has(name, "-_."); }

}  // namespace keepup
