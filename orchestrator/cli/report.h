#pragma once

#include "base/json.h"

// What reporting commands write to stdout.
namespace keepup::cli {

using Table = std::vector<Strings>;

// As it is. Throws when stdout cannot be written.
void print(std::string_view text);
// These escape what a terminal would obey.
void print_line(std::string_view line);
void print_table(const Table& rows);
void print_json(const Json& value);
void flush_output();

}  // namespace keepup::cli
