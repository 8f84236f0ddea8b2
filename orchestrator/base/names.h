// Converts between an enum's values and the words that users and the log have for them.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace keepup {

// An enum is spelled by an overload of `names_of` beside it, which lists its names in the order of its values.
template <class Enum>
std::string name_of(Enum value) {
  return std::string(names_of(value).at(static_cast<std::size_t>(value)));
}

// Letter case, and `_` for `-`, make no difference. `what` names the setting in the error.
template <class Enum>
Enum parse_name(std::string_view text, std::string_view what) {
  const auto names = names_of(Enum{});
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (folded(names.at(i)) == folded(text)) return static_cast<Enum>(i);
  }
  throw Error(cat("unknown ", what, " '", text, "'"), suggest(text, Strings(names.begin(), names.end())));
}

// Like `parse_name`, for text that keepup itself wrote: it has to match exactly, and an unknown name gives nothing.
template <class Enum>
std::optional<Enum> find_name(std::string_view text) {
  const auto names = names_of(Enum{});
  const auto found = std::find(names.begin(), names.end(), text);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace keepup
