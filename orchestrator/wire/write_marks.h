// A mark is a number that stands for something that a sandbox wrote. The guest makes one for each write that it sees,
// and the daemon works out the same number for a changed path, to tell the sandbox's changes from the user's own. Marks
// are made of file identities, since resolving a whole path for each write would cost several times as much. The mark
// for an existing file that is written in place is its `FileInfo::identity` itself.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace keepup::wire {

// For a change to the mode, owner, times or attributes of the file with that identity.
inline std::uint64_t attribute_mark(std::uint64_t file) { return ~file; }

// For a name that is created in the folder with that identity.
inline std::uint64_t name_mark(std::uint64_t folder, std::string_view name) {
  return folder ^ std::hash<std::string_view>()(name);
}

// For an unlink.
inline std::uint64_t removal_mark(std::uint64_t folder, std::string_view name) { return name_mark(folder, name) + 1; }

// For a rename or an rmdir, which concerns all that lies beneath the name as well.
inline std::uint64_t tree_mark(std::uint64_t folder, std::string_view name) { return ~name_mark(folder, name); }

}  // namespace keepup::wire
