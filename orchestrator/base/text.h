// Provides small operations on strings, among them the escaping that makes untrusted text safe to show.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace keepup {

using Strings = std::vector<std::string>;

namespace detail {
inline void append(std::string& out, std::string_view part) { out.append(part); }
inline void append(std::string& out, char part) { out.push_back(part); }
template <std::integral Number>
void append(std::string& out, Number part) {
  out.append(std::to_string(part));
}
}  // namespace detail

// Joins strings, characters and integers.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string out;
  (detail::append(out, parts), ...);
  return out;
}

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <class Value>
void add_unique(std::vector<Value>& list, Value value) {
  if (!contains(list, value)) list.push_back(std::move(value));
}

template <class Value>
void append_all(std::vector<Value>& list, std::vector<Value> more) {
  list.insert(list.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

// Keeps the first of each value. For lists too long for `add_unique`.
template <class Value, class Key = std::identity>
void drop_repeats(std::vector<Value>& list, Key key = {}) {
  std::set<std::decay_t<std::invoke_result_t<Key, const Value&>>> seen;
  std::erase_if(list, [&](const Value& value) { return !seen.insert(std::invoke(key, value)).second; });
}

// True for text that is not empty, and has nothing but letters, digits and this punctuation.
bool only_has(std::string_view text, std::string_view punctuation);
// One to 64 letters, digits, '-', '_' and '.'.
bool is_plain_name(std::string_view name);

// "1 file", "2 files".
inline std::string counted(std::int64_t count, std::string_view noun) {
  return cat(count, ' ', noun, count == 1 ? "" : "s");
}

// At most about `most` bytes of it, and dots where it is cut.
std::string abridged(std::string_view text, std::size_t most);

// The first few, with commas between, and how many more there are.
std::string some_of(const Strings& names);

bool has_text(std::string_view text, std::string_view part);
// Empty pieces are left out.
Strings split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
// In lower case and without `_` and `-`, for comparing the spellings of a name.
std::string folded(std::string_view name);
std::string_view trim(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
// Each of `letters` becomes `to`.
std::string replace_each(std::string text, std::string_view letters, char to);
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);

// Escapes control characters, direction overrides and invalid UTF-8, so that a terminal shows the text and obeys none.
std::string printable(std::string_view text);
// A word, or words, as they would be typed to bash. The result is printable.
std::string shell_quote(std::string_view word);
std::string shell_line(const Strings& words);

// `*` matches any run of characters and `?` any one.
bool glob_match(std::string_view pattern, std::string_view text);

template <class Patterns>
bool matches_any(const Patterns& patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return glob_match(pattern, text); });
}

// "did you mean 'x'?" when a choice is close to `typed`, else the list of choices.
std::string suggest(std::string_view typed, const Strings& choices);

// The argv or envp form of `strings`, which must outlive the result.
std::vector<char*> c_strings(const Strings& strings);

// Printable text in which Markdown finds no markup, link or mention.
std::string markdown_text(const std::string& text);

}  // namespace keepup
