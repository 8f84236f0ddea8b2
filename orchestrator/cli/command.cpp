#include "cli/command.h"

namespace keepup::cli {

std::string long_name(const Option& option) { return split(option.names.substr(option.names.find("--")), ',').front(); }

Strings Arguments::all(std::string_view name) const {
  Strings values;
  for (const auto& [option, value] : given) {
    if (long_name(*option) == name) values.push_back(value);
  }
  return values;
}

std::string Arguments::get(std::string_view name) const {
  const Strings values = all(name);
  return values.empty() ? "" : values.back();
}

std::int64_t parse_count(const std::string& text) {
  const auto count = parse_integer(text);
  if (!count || *count < 1) throw Error(cat("'", text, "' is not a count"), "use a whole number, 1 or more");
  return *count;
}

}  // namespace keepup::cli
