#include "base/path.h"

#include "base/text.h"

namespace keepup {

std::string absolute_path(std::string_view path, std::string_view base) {
  Strings kept;
  for (std::string& name : split(path.starts_with('/') ? std::string(path) : cat(base, '/', path), '/')) {
    if (name == "..") {
      if (!kept.empty()) kept.pop_back();
    } else if (name != ".") {
      kept.push_back(std::move(name));
    }
  }
  return cat('/', join(kept, "/"));
}

std::string expand_path(std::string_view path, std::string_view base, std::string_view home) {
  if (path == "~" || path.starts_with("~/")) return absolute_path(cat(home, path.substr(1)), base);
  return absolute_path(path, base);
}

bool is_clean_path(std::string_view path) { return !contains(path, '\0') && absolute_path(path, "/") == path; }

bool is_within(std::string_view path, std::string_view folder) {
  if (folder.empty() || !path.starts_with(folder)) return false;
  return folder == "/" || path.size() == folder.size() || path[folder.size()] == '/';
}

std::string relative_to(std::string_view path, std::string_view folder) {
  if (!is_within(path, folder)) return std::string(path);
  if (path == folder) return ".";
  return std::string(path.substr(folder == "/" ? 1 : folder.size() + 1));
}

std::string parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string child_of(std::string_view folder, std::string_view name) {
  return cat(folder, folder.ends_with('/') ? "" : "/", name);
}

bool path_matches_any(const Strings& patterns, std::string_view path) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return path_match(pattern, path); });
}

bool may_reach(const std::string& pattern, const std::string& folder) {
  const Strings wanted = split(pattern, '/');
  const Strings names = split(folder, '/');
  for (std::size_t i = 0; i < std::min(wanted.size(), names.size()); ++i) {
    if (const std::size_t any = wanted[i].find("**"); any != std::string::npos)
      return glob_match(wanted[i].substr(0, any + 1), names[i]);
    if (!glob_match(wanted[i], names[i])) return false;
  }
  return true;
}

std::string fixed_part(const std::string& pattern) {
  const std::size_t wildcard = pattern.find_first_of("*?");
  return wildcard == std::string::npos ? pattern : parent_of(pattern.substr(0, wildcard + 1));
}

bool path_match(std::string_view pattern, std::string_view path) {
  const Strings names = split(path, '/');
  // reached[i]: the pattern so far matches exactly the first i names.
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (const std::string& part : split(pattern, '/')) {
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < next.size(); ++i) {
      next[i] = part == "**" ? reached[i] || (i > 0 && next[i - 1])
                             : i > 0 && reached[i - 1] && glob_match(part, names[i - 1]);
    }
    reached = std::move(next);
  }
  return contains(reached, true);
}

}  // namespace keepup
