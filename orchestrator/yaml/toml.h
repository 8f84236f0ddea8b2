// Reads and writes TOML, in which Codex and mise keep their settings.
#pragma once

#include "base/json.h"

namespace keepup {

// Throws an error that names the file and the line.
Json parse_toml(const std::string& text, const std::string& file);

// `table` is an object. Nulls are left out.
std::string emit_toml(const Json& table);

}  // namespace keepup
