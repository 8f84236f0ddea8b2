// Makes the crossings that come of using a login: an HTTP request, one ref of a push, and a signature.
#pragma once

#include "rules/crossing.h"

namespace keepup {

// The `tool` of a request that only reads. With no rule about it, such a request is allowed.
constexpr const char* reading_tool = "read";
constexpr const char* sending_tool = "send";
// Stands for a server whose name nothing has proved.
constexpr const char* unknown_host = "(unknown host)";

// `path` is normal, and has no query. `is_read` says that the request only reads, although its method could write.
Crossing request_crossing(const std::string& method, const Endpoint& endpoint, const std::string& path,
                          bool is_read = false);
Crossing push_crossing(const Endpoint& endpoint, const std::string& repository, const std::string& ref);
// `subject` is "commit", "tag" or "ssh USER@HOST".
Crossing sign_crossing(const std::string& subject);

// The crossing of one of these kinds for a target as a person types it, or as the log has it. A request may be given as
// a URL, and a push as its ref alone. Throws for other text.
Crossing parse_login_crossing(CrossingKind kind, const std::string& text);

// "HOST[:PORT][/PATH]" as its two parts, without any scheme in front. The path is empty when there is none.
std::pair<std::string, std::string> split_address(std::string_view text);

// The subject of a rule that matches this target and no other.
std::string rule_subject_for(CrossingKind kind, const std::string& target);

}  // namespace keepup
