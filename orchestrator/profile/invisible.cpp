#include "profile/invisible.h"

#include <utility>

#include "base/utf8.h"

namespace keepup {
namespace {

struct Range {
  char32_t first;
  char32_t last;
  std::string_view name;
};

constexpr std::string_view no_break = "a no-break space";
constexpr std::string_view unusual = "an unusual space";
constexpr std::string_view unseen = "an invisible character";
constexpr std::array<Range, 12> ranges{{{0xa0, 0xa0, no_break},
                                        {0xad, 0xad, unseen},
                                        {0x1680, 0x1680, unusual},
                                        {0x2007, 0x2007, no_break},
                                        {0x2000, 0x200a, unusual},
                                        {0x200b, 0x200f, unseen},
                                        {0x2028, 0x202e, unseen},
                                        {0x202f, 0x202f, no_break},
                                        {0x205f, 0x205f, unusual},
                                        {0x2060, 0x2069, unseen},
                                        {0x3000, 0x3000, unusual},
                                        {0xfeff, 0xfeff, unseen}}};

std::string code_point(char32_t code) {
  std::string text = "U+";
  for (const unsigned shift : {12U, 8U, 4U, 0U}) text += std::string_view("0123456789ABCDEF")[(code >> shift) & 15U];
  return text;
}

// Takes the first character off `text`. Null when it is an ordinary one.
const Range* take_character(std::string_view& text, char32_t& code) {
  const Character first = first_character(text);
  code = first.code;
  text.remove_prefix(std::max<std::size_t>(first.length, 1));
  const auto* range =
      std::ranges::find_if(ranges, [&](const Range& one) { return code >= one.first && code <= one.last; });
  return range == ranges.end() ? nullptr : range;
}

void check(Strings& warnings, const std::string& place, const std::string& pattern) {
  char32_t code = 0;
  for (std::string_view rest = pattern; !rest.empty();) {
    if (const Range* range = take_character(rest, code)) {
      return warnings.push_back(cat(place, ": '", pattern, "' holds ", range->name, " (", code_point(code),
                                    "), so it may not match what it seems to; type it again"));
    }
  }
}

}  // namespace

Strings words_as_seen(const Strings& words) {
  Strings seen;
  for (const std::string& word : words) {
    std::string part;
    char32_t code = 0;
    for (std::string_view rest = word; !rest.empty();) {
      const std::string_view before = rest;
      const Range* range = take_character(rest, code);
      if (range == nullptr) part += before.substr(0, before.size() - rest.size());
      if (range != nullptr && range->name != unseen && !part.empty()) seen.push_back(std::exchange(part, {}));
    }
    if (!part.empty() || word.empty()) seen.push_back(std::move(part));
  }
  return seen;
}

Strings invisible_characters(const Profile& profile, const std::vector<PolicyFile>& policies) {
  Strings warnings;
  for (const Setting& setting : profile.settings) {
    constexpr std::array typed_exactly{
        "hide", "setup.*", "private_directories", "services.*.command", "services.*.entrypoint", "services.*.ready"};
    if (matches_any(typed_exactly, setting.key)) check(warnings, setting.place, setting.written);
  }
  for (const PolicyFile& file : policies) {
    for (const Rule& rule : file.policy.rules) {
      Strings patterns = rule.command.with;
      patterns.push_back(rule.written);
      for (const auto& [name, globs] : rule.tool_arguments) {
        patterns.push_back(name);
        std::ranges::copy(globs, std::back_inserter(patterns));
      }
      for (const std::string& pattern : patterns) check(warnings, rule.place(), pattern);
    }
    for (const auto& [name, commands] : file.policy.scripts) {
      check(warnings, file.source.path, name);
      for (const Strings& words : commands) check(warnings, file.source.path, join(words, " "));
    }
  }
  drop_repeats(warnings);
  return warnings;
}

}  // namespace keepup
