#include "profile/invisible.h"

namespace keepup {
namespace {

struct Range {
  char32_t first;
  char32_t last;
  const char* name;
};

constexpr const char* no_break = "a no-break space";
constexpr const char* unusual = "an unusual space";
constexpr const char* unseen = "an invisible character";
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

void check(Strings& warnings, const std::string& place, const std::string& pattern) {
  for (std::string_view rest = pattern; !rest.empty();) {
    char32_t code = 0;
    rest.remove_prefix(std::max<std::size_t>(decode_utf8(rest, code), 1));
    for (const Range& range : ranges) {
      if (code < range.first || code > range.last) continue;
      return warnings.push_back(cat(place, ": '", pattern, "' holds ", range.name, " (", code_point(code),
                                    ") and matches only text that has it too; type it again"));
    }
  }
}

}  // namespace

Strings invisible_characters(const Profile& profile, const std::vector<PolicyFile>& policies) {
  Strings warnings;
  for (const Setting& setting : profile.settings) {
    if (setting.key == "hide") check(warnings, setting.place, setting.written);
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
  return warnings;
}

}  // namespace keepup
