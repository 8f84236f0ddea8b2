// Joins, splits and matches paths as text. Nothing here touches the disk.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/text.h"

namespace keepup {

// `path` made absolute against `base`, with no `.`, `..`, doubled or trailing slash.
std::string absolute_path(std::string_view path, std::string_view base);
// Like `absolute_path`, with a leading `~` standing for `home`.
std::string expand_path(std::string_view path, std::string_view base, std::string_view home);
// True for an absolute path that `absolute_path` would leave as it is.
bool is_clean_path(std::string_view path);

// True when `path` is `folder` or lies beneath it.
bool is_within(std::string_view path, std::string_view folder);
// `path` below `folder` as a relative path ("." for the folder itself); any other path unchanged.
std::string relative_to(std::string_view path, std::string_view folder);
std::string parent_of(std::string_view path);
std::string base_name(std::string_view path);
std::string child_of(std::string_view folder, std::string_view name);

// `*` and `?` stay within a name and `**` spans folders. A pattern that matches a folder covers all beneath it.
bool path_match(std::string_view pattern, std::string_view path);
bool path_matches_any(const Strings& patterns, std::string_view path);
// True when the pattern covers `folder`, or could match something in it.
bool may_reach(const std::string& pattern, const std::string& folder);
// The folders of an absolute pattern before its first wildcard; all of one that has none.
std::string fixed_part(const std::string& pattern);

// True for a path inside `folder`, and not for the folder itself.
inline bool is_beneath(std::string_view path, std::string_view folder) {
  return path != folder && is_within(path, folder);
}

template <class Folders>
bool is_beneath_any(std::string_view path, const Folders& folders) {
  return std::ranges::any_of(folders, [&](std::string_view folder) { return is_beneath(path, folder); });
}

// True when a set or map of absolute paths has this one, or a folder above it other than the root.
template <class Paths>
bool is_under_any(const std::string& path, const Paths& paths) {
  for (std::string part = path; part.size() > 1; part = parent_of(part)) {
    if (paths.contains(part)) return true;
  }
  return false;
}

}  // namespace keepup
