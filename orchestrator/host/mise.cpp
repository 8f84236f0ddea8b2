#include "host/mise.h"

#include <array>

#include "base/error.h"
#include "base/json.h"
#include "yaml/toml.h"

namespace keepup {
namespace {

// TOML writes strings, numbers and lists as JSON does.
std::string as_toml(const Json& value) {
  Strings parts;
  for (const Json& item : value.list()) parts.push_back(as_toml(item));
  for (const auto& [name, member] : value.members()) parts.push_back(cat(Json(name).dump(), " = ", as_toml(member)));
  if (value.is_list()) return cat('[', join(parts, ", "), ']');
  return value.is_object() ? cat('{', join(parts, ", "), '}') : value.dump();
}

}  // namespace

std::string mise_versions(const std::string& toml) {
  constexpr std::array choosing{"idiomatic_version_file*", "legacy_version_file*", "*able_tools", "experimental"};
  try {
    const Json all = parse_toml(toml, "mise's configuration");
    std::string kept;
    for (const char* table : {"tools", "alias", "tool_alias", "settings"}) {
      if (all[table].is_object()) kept += cat('[', table, "]\n");
      for (const auto& [name, value] : all[table].members()) {
        if (std::string_view(table) != "settings" || matches_any(choosing, name))
          kept += cat(Json(name).dump(), " = ", as_toml(value), '\n');
      }
    }
    return kept;
  } catch (const Error&) {
    // Invalid text makes mise fail inside as it does outside, rather than pick another version.
    return "the original of this file is not valid TOML\n";
  }
}

}  // namespace keepup
