#pragma once

#include <cstdint>
#include <optional>
#include <string>

// A project's cache, which sandboxes write and may be changing meanwhile. No symlink in it is followed.
namespace keepup {

// The disk space that it takes; nothing when that cannot be told.
std::optional<std::int64_t> cache_size(const std::string& folder);
// Leaves the folder itself, which other sandboxes may have mounted.
void empty_cache(const std::string& folder);

}  // namespace keepup
