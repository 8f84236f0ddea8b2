// Reads the path of an HTTP request as servers do. They differ over escapes, letter case and more, so a rule that
// allows is matched against the plain readings only, and a rule that restricts against every one.
#pragma once

#include "base/text.h"

namespace keepup {

// The path without `.` and `..` segments, and otherwise as it was spelled. This is what the server is sent. Throws for
// a path that some server would take for one that leads elsewhere, such as `/a/..%2Fb`.
std::string resolve_dot_segments(std::string_view path);
// One spelling for all that mean the same: `%61` becomes `a`, and `%2f` becomes `%2F`.
std::string normal_path(std::string_view path);
std::string percent_decoded(std::string_view text);

// Like `path_match`, without all that lies beneath a match.
bool path_matches_whole(const std::string& pattern, const std::string& path);

// The normal path, and the same with `%2F` read as a slash.
Strings plain_readings(const std::string& normal);
// What a lenient server may make of a path, in lower case. The first is the most lenient.
Strings lenient_readings(const std::string& normal);

}  // namespace keepup
