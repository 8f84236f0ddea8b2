// The daemon's side of a sync. It sends files to a remote guest, remembers what each copy holds, and fetches what the
// guest says has changed. Roots are numbered as the plan's copies are.
#pragma once

#include <atomic>
#include <mutex>

#include "engine/engine.h"
#include "plan/plan.h"
#include "sync/stream.h"
#include "tree/tree_index.h"

namespace keepup {

// Thread-safe, but a caller has to keep one sync from overlapping another. After a throw it must not be used again.
class FileSync {
 public:
  struct Change {
    std::uint16_t root = 0;
    std::string key;
    FileState state;  // a file of size 0 is not read
  };
  // What a copy is to have at a key, given what the host has. Nothing leaves it as it is.
  using Wanted = std::function<std::optional<FileState>(const std::string& key, const FileState& on_host)>;

  FileSync(Fd socket, std::vector<CopiedFolder> copies);

  const std::vector<CopiedFolder>& copies() const { return copies_; }
  // Call it when the guest is known to have a cache, or to have closed it.
  void set_cache(bool is_open) { has_cache_ = is_open; }

  // Adds what would make the copy equal to those of `states` that lie beneath the key `top`.
  void compare(std::uint16_t root, const TreeIndex::States& states, const std::string& top, const Wanted& wanted,
               std::vector<Change>& changes);
  // With no changes, only the first call takes a round trip.
  void send(const std::vector<Change>& changes, const Progress& progress);
  // For a spare: sends what another sandbox of the same plan has, as far as the host's files are still the same.
  void imitate(FileSync& other);

  // Each entry has been checked.
  std::vector<sync::Entry> list_changes(const sync::List& request);
  // Writes each one's content to a new file in `folder`, and gives its name there, or "" for one that has gone. Throws
  // when they would take more than `most_bytes`.
  Strings fetch(const std::vector<sync::Entry>& entries, const std::string& folder, std::int64_t most_bytes,
                const Progress& progress);

  // What the copy held after the last sync.
  FileState state_at(std::uint16_t root, const std::string& key);
  void note(std::uint16_t root, const std::string& key, const FileState& state);

 private:
  void put_all(const std::vector<Change>& changes, const Progress& progress, bool even_if_changed);
  std::string ask_cache(const std::vector<Change>& changes);

  const std::vector<CopiedFolder> copies_;
  sync::Stream stream_;
  std::atomic<bool> has_cache_ = false;
  bool has_committed_ = false;
  std::uint64_t fetched_ = 0;
  std::mutex mutex_;  // for `listings_`
  std::vector<TreeIndex::States> listings_;
};

}  // namespace keepup
