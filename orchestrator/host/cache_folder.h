// Measures, empties and hands over a project's cache. Sandboxes may be changing it meanwhile, so no symlink in it is
// followed: one could lead the removal to the user's files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "host/facts.h"

namespace keepup {

// The disk space that the cache takes; nothing when that cannot be told.
std::optional<std::int64_t> cache_size(const std::string& folder);
// Leaves the folder itself, which other sandboxes may have mounted.
void empty_cache(const std::string& folder);
// Removes a file, or a folder and all that a sandbox has left in it.
void remove_hostile_tree(const std::string& path);

// Makes a folder in keepup's state for a sandbox to write in, unless it is there.
void make_kept_folder(const std::string& path, const Identity& user);
// Where keepup runs as root for another user, gives them a file or folder that it has made for their sandbox.
void hand_over(const std::string& path, const Identity& user);

}  // namespace keepup
