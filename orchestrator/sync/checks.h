// Checks what a remote guest says has changed. It is the sandbox's word, and names files that the daemon will write.
#pragma once

#include <functional>

#include "sync/messages.h"

namespace keepup::sync {

// Takes the entries of one list, in order.
class EntryChecker {
 public:
  static constexpr std::size_t most_entries = 1'000'000;
  static constexpr std::size_t most_key_bytes = std::size_t{64} << 20U;
  static constexpr std::size_t deepest_key = 200;

  // `comes_back` says for each root whether it may have changes.
  explicit EntryChecker(std::vector<bool> comes_back) : comes_back_(std::move(comes_back)) {}

  // Throws unless it is a file, folder, symlink or removal, named once, by a plain path in a root that comes back.
  // Clears the bits of its mode that do not travel.
  void check(Entry& entry);

 private:
  std::vector<bool> comes_back_;
  std::pair<std::uint16_t, std::string> last_;
  std::size_t count_ = 0;
  std::size_t key_bytes_ = 0;
};

// The mode that the copy had at a key before these changes; 0 for nothing.
using KnownMode = std::function<std::uint32_t(std::uint16_t root, const std::string& key)>;

// Adds an entry for each folder that lies above one of the checked `entries` and is neither listed nor known, so that
// none is made unseen. Throws when there are too many, and for a path beneath what is not a folder.
void add_implied_folders(std::vector<Entry>& entries, const KnownMode& known);

// Throws unless a symlink can have that text.
void check_link_target(const std::string& key, const std::string& target);

}  // namespace keepup::sync
