#include "yaml/toml.h"

// Codex reads TOML 1.1, where an inline table may span lines.
#define TOML_ENABLE_UNRELEASED_FEATURES 1
#include <toml++/toml.h>

#include <functional>
#include <sstream>

#include "base/error.h"

namespace keepup {

namespace {

// Gives `add` the TOML form of a value.
void convert_to_toml(const Json& value, const std::function<void(const toml::node&)>& add) {
  if (value.is_object()) {
    toml::table table;
    for (const auto& member : value.members())
      convert_to_toml(member.second, [&](const toml::node& node) { table.insert(member.first, node); });
    add(table);
  } else if (value.is_list()) {
    toml::array array;
    for (const Json& item : value.list()) convert_to_toml(item, [&](const toml::node& node) { array.push_back(node); });
    add(array);
  } else if (value.is_text()) {
    add(toml::value(value.text()));
  } else if (value.is_boolean()) {
    add(toml::value(value.boolean()));
  } else if (!value.is_null()) {
    value.is_integer() ? add(toml::value(value.integer())) : add(toml::value(value.number()));
  }
}

}  // namespace

std::string emit_toml(const Json& table) {
  std::ostringstream text;
  convert_to_toml(
      table, [&](const toml::node& node) { text << toml::toml_formatter(node, toml::format_flags::none) << '\n'; });
  return text.str();
}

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
