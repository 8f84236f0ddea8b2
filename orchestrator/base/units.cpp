#include "base/units.h"

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace keepup {
namespace {

constexpr double largest_quantity = 1e15;

// Removes a leading unsigned decimal from `text`.
std::optional<double> take_number(std::string_view& text) {
  const std::size_t length = std::min(text.find_first_not_of("0123456789."), text.size());
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + length, value);
  if (error != std::errc{} || end != text.data() + length) return std::nullopt;
  text.remove_prefix(length);
  return value;
}

}  // namespace

Duration parse_duration(std::string_view text) {
  static const std::map<std::string_view, double> units{{"ms", 1},    {"s", 1e3},   {"sec", 1e3}, {"m", 6e4},
                                                        {"min", 6e4}, {"h", 3.6e6}, {"d", 8.64e7}};
  std::string folded = lower(trim(text));
  if (folded.find_first_not_of("0123456789.") == std::string::npos) folded += 's';
  double total = 0;
  for (std::string_view rest = folded; !rest.empty();) {
    const auto number = take_number(rest);
    const std::size_t length = std::min(rest.find_first_of("0123456789"), rest.size());
    const auto unit = units.find(trim(rest.substr(0, length)));
    if (number && unit != units.end()) total += *number * unit->second;
    if (!number || unit == units.end() || total > 3e12) {
      throw Error(cat("'", text, "' is not a duration"), "write it like 30s, 10m or 1h30m");
    }
    rest.remove_prefix(length);
  }
  return Duration(static_cast<std::int64_t>(std::ceil(total)));
}

std::string format_duration(Duration duration) {
  const std::int64_t ms = duration.count();
  for (const auto& [size, unit] : {std::pair{3'600'000, "h"}, {60'000, "m"}, {1000, "s"}}) {
    if (ms != 0 && ms % size == 0) return cat(ms / size, unit);
  }
  return cat(ms, "ms");
}

std::int64_t parse_size(std::string_view text) {
  const std::string folded = lower(trim(text));
  std::string_view unit = folded;
  const auto number = take_number(unit);
  unit = trim(unit);
  double scale = 1;
  if (const std::size_t power = unit.empty() ? 4 : std::string_view("kmgt").find(unit.front()); power < 4) {
    scale = std::pow(1024.0, static_cast<double>(power + 1));
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  }
  if (!number || !(unit.empty() || unit == "b") || *number * scale > largest_quantity) {
    throw Error(cat("'", text, "' is not a size"), "write it like 512M or 2G");
  }
  return static_cast<std::int64_t>(std::ceil(*number * scale));
}

std::string format_size(std::int64_t bytes) {
  for (const auto& [shift, unit] : {std::pair{30, "G"}, {20, "M"}, {10, "K"}}) {
    if (bytes != 0 && bytes % (std::int64_t{1} << shift) == 0) return cat(bytes >> shift, unit);
  }
  return cat(bytes, "B");
}

std::string rough_size(std::int64_t bytes) {
  for (const auto& [shift, unit] : {std::pair{30, "G"}, {20, "M"}, {10, "K"}}) {
    const std::int64_t whole = bytes >> shift;
    if (whole > 0) return whole < 10 ? cat(whole, '.', ((bytes * 10) >> shift) % 10, unit) : cat(whole, unit);
  }
  return cat(bytes, "B");
}

double parse_number(std::string_view text) {
  std::string_view rest = trim(text);
  const auto number = take_number(rest);
  if (!number || !rest.empty() || *number > largest_quantity) {
    throw Error(cat("'", text, "' is not a number"), "write it like 2 or 0.5");
  }
  return *number;
}

std::string format_number(double number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

std::uint16_t parse_port(std::string_view text) {
  const auto port = parse_integer(text);
  if (!port || *port < 1 || *port > 65535)
    throw Error(cat("'", text, "' is not a port"), "use a number from 1 to 65535");
  return static_cast<std::uint16_t>(*port);
}

bool parse_boolean(std::string_view text) {
  const std::string word = lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  throw Error(cat("'", text, "' is not a boolean"), "use true or false");
}

std::int64_t now_ms() {
  return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string format_time(std::int64_t time_ms) {
  const time_t seconds = time_ms / 1000;
  tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &parts);
  return cat(text.data(), '.', cat(1000 + time_ms % 1000).substr(1), 'Z');
}

std::int64_t parse_time(std::string_view text) {
  if (!contains(text, '-')) return now_ms() - parse_duration(text).count();
  const std::string stamp = replace_all(std::string(text), " ", "T");
  for (const char* format : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d"}) {
    tm parts{};
    const char* end = strptime(stamp.c_str(), format, &parts);
    if (end == nullptr) continue;
    std::string_view rest = end;
    const double fraction = rest.starts_with('.') ? take_number(rest).value_or(0) : 0;
    tm zone{};
    end = rest.empty() ? rest.data() : strptime(rest.data(), "%z", &zone);
    if (end != nullptr && *end == '\0') return (timegm(&parts) - zone.tm_gmtoff) * 1000 + std::llround(fraction * 1000);
  }
  throw Error(cat("'", text, "' is not a time"), "write it like 2030-01-31, 2030-01-31T09:00:00Z or 2h (ago)");
}

}  // namespace keepup
