// Keeps whole files in a history's folder: packs and objects of Git LFS, which are too large to copy before every run.
// One is kept just before it would be lost, as a hard link where that is possible.
#pragma once

#include "workspace/history/content_store.h"

namespace keepup {

// The same file as `state`, with an id that lasts as long as the file does.
FileState as_lent(FileState state);

class KeptFiles {
 public:
  enum class Way {
    link,  // or not at all
    link_or_copy,
    copy  // for a file that a sandbox can write in place
  };

  explicit KeptFiles(std::string folder) : folder_(std::move(folder)) {}

  std::string path_of(const BlobId& id) const;
  bool has(const BlobId& id) const { return best_effort::exists(path_of(id)); }
  // Does nothing if `key` no longer is that file. Throws when a copy would need more than `room`, or fails.
  void keep(TreeAccess& tree, const std::string& key, const FileState& state, Way way,
            const std::function<std::int64_t()>& room) const;
  // True when a copy was kept of this file, and the file has been rewritten since.
  bool is_outdated(TreeAccess& tree, const std::string& key, const FileState& state) const;

  // Gives a kept pack and its index the names by which they can be read together.
  void pair(const BlobId& pack, const BlobId& index) const;
  std::string index_of(const BlobId& pack) const { return cat(path_of(pack), ".idx"); }
  Strings pack_indexes() const;

  // What would be freed if they were all removed.
  std::int64_t size() const;
  // A pair stays if `is_needed` says so of its index.
  void remove_all_but(const BlobIds& wanted, const std::function<bool(const std::string&)>& is_needed) const;

 private:
  std::string folder_;
};

}  // namespace keepup
