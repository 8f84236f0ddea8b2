// Defines what the daemon and a remote guest say on their link's bulk stream, to keep copies of the host's folders.
// The daemon asks and the guest answers. A root is one such folder, and a key is "./PATH" within it.
#pragma once

#include <sys/stat.h>

#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "base/blob_id.h"

namespace keepup::sync {

// The permission bits that travel. No setuid bit does, and no setgid bit but a folder's.
constexpr std::uint32_t carried_mode(std::uint32_t mode) {
  return mode & (S_IFMT | ACCESSPERMS | (S_ISDIR(mode) ? S_ISGID | S_ISVTX : 0));
}

struct Entry {
  std::uint16_t root = 0;
  std::string key;
  std::uint32_t mode = 0;  // 0 when nothing is there
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;

  bool has_content() const { return S_ISREG(mode) || S_ISLNK(mode); }
  auto fields() { return std::tie(root, key, mode, size, modified_ns); }
};

// Asks which of these contents the guest's cache has. The answer is a string with '1' or '0' for each.
struct Offer {
  std::vector<BlobId> ids;
  bool is_complete = false;  // the cache need keep no others
  auto fields() { return std::tie(ids, is_complete); }
};

// Makes a path become the entry. Its content follows, unless the cache has it.
struct Put {
  Entry entry;
  BlobId id{};
  bool is_cached = false;
  auto fields() { return std::tie(entry, id, is_cached); }
};

// Ends a series of Puts. The answer is why one failed, or empty.
struct Commit {
  static auto fields() { return std::tie(); }
};

// Asks what has changed since the last time. The answer is a series of Batches.
struct List {
  bool may_have_linked = true;  // see TreeIndex::Links
  auto fields() { return std::tie(may_have_linked); }
};

struct Batch {
  static constexpr std::size_t most_entries = 200;
  std::vector<Entry> entries;
  bool is_last = false;
  std::string failure;
  auto fields() { return std::tie(entries, is_last, failure); }
};

// The answer is the content of each, in order.
struct Fetch {
  std::vector<Entry> entries;
  auto fields() { return std::tie(entries); }
};

using Request = std::variant<Offer, Put, Commit, List, Fetch>;

}  // namespace keepup::sync
