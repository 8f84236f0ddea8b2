// Reads and writes durations, sizes, numbers and times as people type them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace keepup {

using Duration = std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

// "90", "1.5s", "500ms", "1h30m", "2d". A bare number is seconds.
Duration parse_duration(std::string_view text);
std::string format_duration(Duration duration);
// "512M", "2GiB", "1.5 gb", in powers of 1024. A bare number is bytes.
std::int64_t parse_size(std::string_view text);
std::string format_size(std::int64_t bytes);
// To about two digits, as in "1.4G".
std::string rough_size(std::int64_t bytes);
// A decimal number that is not negative.
double parse_number(std::string_view text);
std::string format_number(double number);
std::uint16_t parse_port(std::string_view text);
bool parse_boolean(std::string_view text);

// Wall-clock times are milliseconds since 1970.
std::int64_t now_ms();
std::string format_time(std::int64_t time_ms);
// An ISO 8601 date or time (UTC unless it has an offset), or a duration meaning "that long ago".
std::int64_t parse_time(std::string_view text);

}  // namespace keepup
