// Sorts the files of git folders by what it means to put one back as it was.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace keepup {

enum class GitFileRole {
  object,     // named by its content, so newer commits may need it too
  transient,  // a lock, or a file that is still being written
  index,
  state,   // HEAD, refs, the stash, and an unfinished merge or rebase
  record,  // what git only notes down, such as a reflog or the last commit's message
  setting  // the configuration, hooks, and whatever git does not write in everyday work
};

// `name` is relative to a repository's git folder, and may lead into a linked worktree's or a submodule's.
GitFileRole git_file_role(std::string_view name);
// The part of such a name that is inside the innermost git folder.
std::string_view innermost_git_name(std::string_view name);
// True for a pack or an object of Git LFS. These are large, and are removed but never rewritten.
bool is_bulk_git_object(std::string_view name);

// What each ref in a `packed-refs` file names.
std::map<std::string, std::string> parse_packed_refs(std::string_view content);
std::string without_packed_refs(std::string_view content, const std::set<std::string>& names);

// True for an object's name, or a part of one.
bool is_hex_name(std::string_view text);

}  // namespace keepup
