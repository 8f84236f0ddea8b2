// Writes the output of the reporting commands to stdout.
#pragma once

#include "base/json.h"

namespace keepup::cli {

using Table = std::vector<Strings>;

// Opens /dev/null for each standard stream that the caller has closed, or the next file opened would take its place.
void fill_closed_streams();
bool output_was_closed();

// Writes the text unescaped. Throws when stdout cannot be written.
void print(std::string_view text);
// These escape what a terminal would obey.
void print_line(std::string_view line);
void print_table(const Table& rows);
void print_json(const Json& value);
void flush_output();

}  // namespace keepup::cli
