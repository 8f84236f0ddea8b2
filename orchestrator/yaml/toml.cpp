#include "yaml/toml.h"

// Codex reads TOML 1.1, where an inline table may span lines.
#define TOML_ENABLE_UNRELEASED_FEATURES 1
#include <toml++/toml.h>

#include <sstream>

#include "base/error.h"

namespace keepup {

Json parse_toml(const std::string& text, const std::string& file) {
  // The library bounds the nesting of values but not that of dotted keys, so a very long key could overflow the stack.
  constexpr std::ptrdiff_t most_dots = 2000;
  for (const std::string& line : split(text, '\n')) {
    if (std::ranges::count(line, '.') > most_dots)
      throw Error(cat(file, ": a line has more than ", most_dots, " dots"), "spread it over several lines");
  }
  try {
    std::ostringstream json;
    json << toml::json_formatter(toml::parse(text));
    return Json::parse(json.str());
  } catch (const toml::parse_error& error) {
    throw Error(cat(file, ':', error.source().begin.line, ": not valid TOML: ", error.description()),
                "repair the file");
  }
}

}  // namespace keepup
