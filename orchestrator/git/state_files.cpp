#include "git/state_files.h"

#include <array>

#include "base/path.h"
#include "base/text.h"
#include "git/files.h"
#include "git/roles.h"

namespace keepup {

// A submodule's name may have slashes, so where its git folder ends is told from what follows.
std::string_view innermost_git_name(std::string_view name) {
  if (!name.starts_with("worktrees/") && !name.starts_with("modules/")) return name;
  std::size_t start = name.rfind('/');
  for (const char* folder : {"/objects/", "/lfs/", "/refs/", "/logs/", "/hooks/", "/info/", "/reftable/",
                             "/rebase-merge/", "/rebase-apply/", "/sequencer/", "/rr-cache/"})
    start = std::min(start, name.find(folder));
  return name.substr(start + 1);
}

GitFileRole git_file_role(std::string_view name) {
  const std::string_view inner = innermost_git_name(name);
  if (inner == "gitdir" || inner == "commondir") return GitFileRole::state;
  if (!is_ordinary_git_file(inner) && !is_lock_of_checked_git_file(inner)) return GitFileRole::setting;
  if (is_git_lock(inner) || inner == "gc.pid") return GitFileRole::transient;
  if (is_within(inner, "objects") || is_within(inner, "lfs"))
    return has_text(inner, "/tmp_") || has_text(inner, "/.tmp-") ? GitFileRole::transient : GitFileRole::object;
  if (inner == "index") return GitFileRole::index;
  constexpr std::array states{"HEAD",       "packed-refs",      "refs",         "logs/refs/stash",
                              "reftable",   "rebase-merge",     "rebase-apply", "sequencer",
                              "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD",  "shallow"};
  return std::ranges::any_of(states, [&](const char* state) { return is_within(inner, state); }) ? GitFileRole::state
                                                                                                 : GitFileRole::record;
}

bool is_bulk_git_object(std::string_view name) {
  const std::string_view inner = innermost_git_name(name);
  return inner.starts_with("objects/pack/") || inner.starts_with("lfs/objects/");
}

std::map<std::string, std::string> parse_packed_refs(std::string_view content) {
  std::map<std::string, std::string> refs;
  for (const std::string& line : split(content, '\n')) {
    const std::size_t space = line.find(" refs/");
    if (space != std::string::npos && !line.starts_with('#')) refs[line.substr(space + 1)] = line.substr(0, space);
  }
  return refs;
}

std::string without_packed_refs(std::string_view content, const std::set<std::string>& names) {
  std::string rest;
  bool is_wanted = true;
  for (const std::string& line : split(content, '\n')) {
    // A line with a caret belongs to the tag before it.
    if (!line.starts_with('^')) is_wanted = !names.contains(line.substr(line.find(' ') + 1));
    if (is_wanted) rest += cat(line, '\n');
  }
  return rest;
}

bool is_hex_name(std::string_view text) {
  return text.size() >= 2 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace keepup
