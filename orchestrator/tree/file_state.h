// Describes one path of a tree at one moment, and a change from one such state to another.
// A path's key is "." for the workspace, and "./src/a.c" for what is in it. A git folder that lies outside the
// workspace, as a linked worktree's does, has absolute keys.
#pragma once

#include <map>

#include "base/blob_id.h"
#include "base/files.h"
#include "base/slice.h"

namespace keepup {

// Where history has a file's content, or why it has not. Histories store these numbers, so new ones go at the end.
enum class Keeping : std::uint8_t {
  stored,    // in its database; or there is no content, as for a folder
  borrowed,  // in one of the repository's packs
  lent,      // the file is itself a pack or the like, and is kept only when it is about to be lost
  too_large,
  in_large_folder,  // an ignored one
  hidden,
  no_room,
  unreadable,  // for a folder: what is in it is not known
  unread
};

struct FileState {
  // Git's id of the content, where that was read. Otherwise a number that changes when the file does.
  BlobId id{};
  std::uint32_t mode = 0;  // 0 when nothing is there
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  Keeping keeping = Keeping::stored;
  bool is_racy = false;  // it was read so soon after a write that another might leave the same times
  bool has_other_names = false;
  bool from_sandbox = false;  // set for packs, and for whatever is in a stage
  // These four are the stamp. A folder has only the first.
  std::uint64_t identity = 0;
  std::uint64_t size = 0;
  std::int64_t changed_ns = 0;
  std::int64_t modified_ns = 0;

  // Of a file that has not been read yet.
  static FileState of(const std::optional<FileInfo>& info);

  bool exists() const { return mode != 0; }
  bool is_folder() const;
  bool is_regular() const;
  bool is_symlink() const;
  bool has_content() const { return is_regular() || is_symlink(); }
  // True when this state can be brought back.
  bool is_kept() const { return keeping <= Keeping::lent; }
  bool is_hashed() const { return keeping <= Keeping::borrowed; }
  bool same_stamp(const FileState& other) const;
  bool same_content(const FileState& other) const;
  bool same_state(const FileState& other) const { return mode == other.mode && same_content(other); }

  // Histories store these, so the list may not change.
  auto fields() {
    return std::tie(id, mode, owner, group, keeping, is_racy, has_other_names, from_sandbox, identity, size, changed_ns,
                    modified_ns);
  }
};

struct FileChange {
  FileState before;
  FileState after;
  bool is_outside = false;
  bool is_protected = false;
};

// By key, so a folder comes before what is in it.
using FileChanges = std::map<std::string, FileChange>;

inline std::string_view bytes_in(const BlobId& id) { return {id.data(), id.size()}; }
// The path as users see it: relative, if it is in the workspace.
std::string shown_path(const std::string& key);
std::string key_for(const std::string& path, const std::string& workspace);
std::string path_for(const std::string& key, const std::string& workspace);

// The entries of a map or set of keys that lie beneath a folder.
template <class Keyed>
auto beneath(Keyed& keyed, const std::string& folder) {
  return Slice<decltype(keyed.begin())>{keyed.lower_bound(folder + '/'), keyed.lower_bound(folder + char{'/' + 1})};
}

}  // namespace keepup
