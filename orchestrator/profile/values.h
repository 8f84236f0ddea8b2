// Parses single profile values. Each parser throws an error with the value and a remedy; the caller adds the place.
#pragma once

#include <utility>

#include "profile/profile.h"

namespace keepup {

constexpr std::int64_t smallest_memory = std::int64_t{8} << 20U;
constexpr std::int64_t fewest_pids = 8;

SandboxMode parse_sandbox_mode(const std::string& text);
const std::string& not_blank(const std::string& text);
std::string variable_name(const std::string& text);
// A variable's name, in which `*` may stand for any run of characters.
std::string variable_pattern(const std::string& text);
std::string image_reference(const std::string& text);
std::string ip_address(const std::string& text);
// "NAME:IP"
std::pair<std::string, std::string> host_and_address(const std::string& text);
// Without a trailing slash.
std::string base_url(const std::string& text);
// "HOST:INSIDE", or one port for both.
PortPair port_pair(const std::string& text);
std::string header_name(const std::string& text);
std::string credential_name(const std::string& text);
std::string login_name(const std::string& text);
// A pattern for the path of a URL.
std::string url_path(const std::string& text);
// The words of a plain command line; anything that needs a shell is given to one.
Strings command_words(const std::string& line);
double positive_number(const std::string& text);

// "none" is no limit, and gives 0.
Duration time_limit(const std::string& text);
std::int64_t size_limit(const std::string& text, std::int64_t least = 1);
std::int64_t count_limit(const std::string& text, std::int64_t least = 1);
double cpu_limit(const std::string& text);

std::string service_name(const std::string& text);
// A service's variable, whose name may have dots and dashes.
std::string service_variable(const std::string& text);
// "USER[:GROUP]", by name or number.
std::string container_user(const std::string& text);
// A stage of a Dockerfile.
std::string stage_name(const std::string& text);

std::string tool_pattern(const std::string& text);
std::string runtime_name(const std::string& text);

// The name of a Kubernetes object, and the key or the value of a label.
std::string object_name(const std::string& text);
std::string label_text(const std::string& text);
Duration pod_lifetime(const std::string& text);

}  // namespace keepup
