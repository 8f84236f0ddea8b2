#include "profile/values.h"

#include <cctype>

namespace keepup {
namespace {

bool is_none(const std::string& text) { return lower(text) == "none"; }

Error too_small(const std::string& text, const std::string& least) {
  return Error(cat("the limit '", text, "' is too small"), cat("use at least ", least, ", or 'none' for no limit"));
}

}  // namespace

SandboxMode parse_sandbox_mode(const std::string& text) {
  return lower(text) == "danger-full-access" ? SandboxMode::full_access : parse_name<SandboxMode>(text, "sandbox mode");
}

const std::string& not_blank(const std::string& text) {
  if (trim(text).empty()) throw Error("the value is empty", "give a path");
  return text;
}

std::string variable_name(const std::string& text) {
  if (!is_variable_name(text)) throw Error(cat("'", text, "' is not a variable name"), "use letters, digits and '_'");
  return text;
}

std::string variable_pattern(const std::string& text) {
  return is_variable_name(replace_all(text, "*", "_")) ? text : variable_name(text);
}

std::string image_reference(const std::string& text) {
  if (!only_has(text, "._-:/@") || has_text(text, "..") || has_text(text, "//") || !only_has(text.substr(0, 1), "")) {
    throw Error(cat("'", text, "' is not an image reference"),
                "write it like debian:12 or registry.example.com/team/app:1.0");
  }
  return text;
}

std::string ip_address(const std::string& text) {
  std::string address = text.starts_with('[') && text.ends_with(']') ? text.substr(1, text.size() - 2) : text;
  if (!classify_address(address))
    throw Error(cat("'", text, "' is not an IP address"), "write it like 127.0.0.1 or ::1");
  return address;
}

std::pair<std::string, std::string> host_and_address(const std::string& text) {
  const std::size_t colon = text.find_first_of(":=");
  if (colon == std::string::npos) throw Error(cat("'", text, "' has no address"), "write it like files.test:127.0.0.1");
  return {text.substr(0, colon), text.substr(colon + 1)};
}

std::string base_url(const std::string& text) {
  const std::size_t start = text.find("://") + 3;
  if ((!text.starts_with("https://") && !text.starts_with("http://")) || !only_has(text, "._-:/~%")) {
    throw Error(cat("'", text, "' is not a base URL"),
                "write it like https://api.example.com/v1, with no user or query");
  }
  parse_endpoint(text.substr(start, text.find('/', start) - start));
  return text.substr(0, text.find_last_not_of('/') + 1);
}

PortPair port_pair(const std::string& text) {
  const std::size_t colon = text.find(':');
  if (std::ranges::count(text, ':') > 1)
    throw Error(cat("'", text, "' is not a port or a pair of ports"),
                "write it like 3000, or 3001:3000 for HOST:INSIDE");
  return {parse_port(text.substr(0, colon)), parse_port(text.substr(colon + 1))};
}

std::string header_name(const std::string& text) {
  if (!only_has(text, "-_")) throw Error(cat("'", text, "' is not a header name"), "write it like x-api-key");
  return text;
}

std::string credential_name(const std::string& text) {
  if (!only_has(text, "-_") || !is_plain_name(text))
    throw Error(cat("'", text, "' is not a credential's name"), "use up to 64 letters, digits, '-' and '_'");
  return text;
}

std::string login_name(const std::string& text) {
  if (!only_has(text, "-_.@+"))
    throw Error(cat("'", text, "' is not a user name"), "use letters, digits and any of -_.@+");
  return text;
}

std::string url_path(const std::string& text) {
  if (!text.starts_with('/') || !only_has(text, "-_./~%@*"))
    throw Error(cat("'", text, "' is not a path"), "write it like /api/graphql");
  return text;
}

Strings command_words(const std::string& line) {
  if (only_has(line, " _-./:,+@%")) return split(line, ' ');
  return {"sh", "-c", line};
}

double positive_number(const std::string& text) {
  const double number = parse_number(text);
  if (number <= 0) throw Error(cat("'", text, "' is not above zero"), "leave the key out for no limit");
  return number;
}

Duration time_limit(const std::string& text) {
  if (is_none(text)) return Duration(0);
  const Duration limit = parse_duration(text);
  if (limit.count() == 0) throw too_small(text, "1ms");
  return limit;
}

std::int64_t size_limit(const std::string& text, std::int64_t least) {
  if (is_none(text)) return 0;
  const std::int64_t limit = parse_size(text);
  if (limit < least) throw too_small(text, format_size(least));
  return limit;
}

std::int64_t count_limit(const std::string& text, std::int64_t least) {
  if (is_none(text)) return 0;
  const auto limit = parse_integer(text);
  if (!limit) throw Error(cat("'", text, "' is not a whole number"), "write it like 256");
  if (*limit < least) throw too_small(text, cat(least));
  return *limit;
}

double cpu_limit(const std::string& text) {
  if (is_none(text)) return 0;
  const double limit = parse_number(text);
  if (limit < 0.01) throw too_small(text, "0.01");
  return limit;
}

std::string service_name(const std::string& text) {
  if (!is_plain_name(text) || !only_has(text.substr(0, 1), "") || lower(text) == "localhost")
    throw Error(cat("'", text, "' is not a service's name"),
                "use up to 64 letters, digits, '-', '_' and '.', as in db");
  return text;
}

std::string service_variable(const std::string& text) { return only_has(text, "_.-:") ? text : variable_name(text); }

std::string container_user(const std::string& text) {
  if (!only_has(text, "_-.:") || std::ranges::count(text, ':') > 1 || text.starts_with(':') || text.ends_with(':'))
    throw Error(cat("'", text, "' is not a user"), "write it like postgres or 1000:1000");
  return text;
}

std::string stage_name(const std::string& text) {
  if (!only_has(text, "_-.")) throw Error(cat("'", text, "' is not a stage's name"), "use the name that follows AS");
  return text;
}

std::string tool_pattern(const std::string& text) {
  if (!only_has(text, "_-.:/*?"))
    throw Error(cat("'", text, "' is not a tool's name"),
                "write it like WebFetch or mcp__db__*; match arguments with a policy rule");
  return text;
}

std::string object_name(const std::string& text) {
  constexpr std::size_t longest = 253;
  if (!only_has(text, "-.") || lower(text) != text || text.size() > longest)
    throw Error(cat("'", text, "' is not a name in Kubernetes"),
                "use up to 253 lower-case letters, digits, '-' and '.'");
  return text;
}

std::string label_text(const std::string& text) {
  constexpr std::size_t longest = 317;
  if (!text.empty() && (!only_has(text, "_-./") || text.size() > longest))
    throw Error(cat("'", text, "' cannot be part of a node's label"), "write it like 'pool: jobs'");
  return text;
}

Duration pod_lifetime(const std::string& text) {
  const Duration time = time_limit(text);
  if (time < std::chrono::seconds(1) || time > std::chrono::days(365))
    throw Error(cat("a pod's deadline cannot be '", text, "'"), "give a time between 1s and 365d");
  return time;
}

std::string runtime_name(const std::string& text) {
  if (!only_has(text, "_-."))
    throw Error(cat("'", text, "' is not a runtime's name"), "use a name that the engine knows, such as runsc");
  return text;
}

}  // namespace keepup
