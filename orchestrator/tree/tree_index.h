// Holds the last known state of every path in a tree, and finds which have changed since.
#pragma once

#include <unordered_map>

#include "tree/folder_watch.h"
#include "tree/tree_access.h"

namespace keepup {

class TreeIndex {
 public:
  using States = std::map<std::string, FileState>;  // by key

  static constexpr std::size_t most_paths = 2'000'000;

  // A write through a hard link raises events only for that name, which may be gone again by the time of the look.
  enum class Links { none_made, may_be_made };

  explicit TreeIndex(States states);

  // Brings the index up to date, and gives what it held before for each path whose stamp or mode differs, or which has
  // to be read again. Each such file is left `unread`. After a throw, the index must not be used again.
  States refresh(TreeAccess& tree, Links links = Links::none_made);
  // Has the next `refresh` look at every path.
  void distrust() { is_distrusted_ = true; }
  // True if anything has happened in the tree since the last call or `refresh`.
  bool has_news() { return watch_.collect(); }

  // Differs from every earlier one, of any index, once a state has been set.
  std::uint64_t version() const { return version_; }
  const States& states() const { return states_; }
  const std::set<std::string>& symlinks() const { return symlinks_; }
  // A state that does not exist, for a key that the index lacks.
  const FileState& at(const std::string& key) const;
  void set(const std::string& key, const FileState& state);
  // The size of all the files beneath a folder.
  std::int64_t size_beneath(const std::string& folder);

 private:
  class Scan;

  static std::uint64_t next_version();

  States states_;
  std::uint64_t version_ = next_version();
  FolderWatch watch_;
  bool is_distrusted_ = false;
  // The kept files that have other names. One of those may be outside the tree, so each look includes them.
  std::set<std::string> linked_;
  std::set<std::string> symlinks_;
  std::optional<std::unordered_map<std::string, std::int64_t>> folder_sizes_;  // none until they are asked for
};

}  // namespace keepup
