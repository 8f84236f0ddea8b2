// Writes entries into a folder that is only a copy, so whatever is in their way is removed. No symlink is followed.
#pragma once

#include <functional>
#include <optional>

#include "sync/messages.h"
#include "tree/tree_access.h"

namespace keepup::sync {

// Each call throws when it fails.
class TreeFiller {
 public:
  using Owner = std::pair<uid_t, gid_t>;

  // `folder` is a real path. Root gives what it makes to `owner`.
  explicit TreeFiller(const std::string& folder, std::optional<Owner> owner = {})
      : tree_({{".", folder}}), owner_(std::move(owner)) {}

  void remove(const std::string& key);
  void put_folder(const Entry& entry);
  void put_symlink(const std::string& key, const std::string& target);
  void put_file(const Entry& entry, const std::function<void(int file)>& fill);

  FileState state_of(const std::string& key) { return tree_.state_of(key); }

 private:
  int parent(const std::string& key);
  // `make` gives false, with errno set, when it fails.
  void create(const std::string& key, const std::function<bool(int folder, const char* name)>& make);

  TreeAccess tree_;
  std::optional<Owner> owner_;
  std::string open_key_;  // of the folder that was last written to
  Fd open_folder_;
};

}  // namespace keepup::sync
