#include "profile/project/compose_values.h"

#include "base/path.h"

namespace keepup {
namespace {

constexpr int widest_port_range = 100;

std::pair<int, int> port_range(std::string_view text) {
  const std::size_t dash = text.find('-');
  const std::pair<int, int> range(parse_port(text.substr(0, dash)), parse_port(text.substr(dash + 1)));
  if (range.second < range.first || range.second - range.first >= widest_port_range)
    throw Error(cat("'", text, "' is not a range of up to ", widest_port_range, " ports"), "write it like 8000-8003");
  return range;
}

}  // namespace

std::vector<PortPair> compose_ports(const std::string& text) {
  const std::size_t slash = text.find('/');
  if (slash != std::string::npos && lower(text.substr(slash + 1)) != "tcp") return {};
  const std::string pair = text.substr(0, slash);
  const std::size_t colon = pair.rfind(':');
  std::string outside = colon == std::string::npos ? "" : pair.substr(0, colon);
  outside.erase(0, outside.rfind(':') + 1);
  const auto [first, last] = port_range(pair.substr(colon + 1));
  const int shift = outside.empty() || outside == "0" ? 0 : port_range(outside).first - first;
  std::vector<PortPair> ports;
  for (int port = first; port <= last; ++port)
    ports.push_back({parse_port(cat(port + shift)), static_cast<std::uint16_t>(port)});
  return ports;
}

ComposeVolume compose_volume(const std::string& text) {
  const Strings parts = split(text, ':');
  if (parts.empty() || parts.size() > 3)
    throw Error(cat("'", text, "' is not a volume"), "write it like ./init.sql:/init.sql:ro");
  if (parts.size() == 1 || !parts[1].starts_with('/')) return {.target = parts[0]};
  const bool is_path = contains(std::string_view("./~"), parts[0].front());
  return {is_path ? parts[0] : "", parts[1], parts.size() == 3 && contains(split(parts[2], ','), "ro")};
}

std::string container_path(const std::string& text) {
  std::string path = absolute_path(text, "/");
  const auto holds_it = [&](const char* folder) { return is_within(path, folder); };
  if (!text.starts_with('/') || path == "/" || path.starts_with("/.keepup") || printable(path) != path ||
      std::ranges::any_of(std::array{"/proc", "/sys", "/dev"}, holds_it))
    throw Error("nothing can be mounted at that path", "give an absolute path outside /proc, /sys and /dev");
  return path;
}

}  // namespace keepup
