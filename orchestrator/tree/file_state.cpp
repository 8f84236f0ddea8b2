#include "tree/file_state.h"

#include <sys/stat.h>

#include <cstring>

#include "base/path.h"

namespace keepup {

FileState FileState::of(const std::optional<FileInfo>& info) {
  if (!info) return {};
  FileState state{.mode = info->mode, .owner = info->owner, .group = info->group, .identity = info->identity()};
  if (!state.has_content()) return state;
  state.keeping = Keeping::unread;
  state.has_other_names = info->links > 1;
  state.size = info->size;
  state.changed_ns = info->changed_ns;
  state.modified_ns = info->modified_ns;
  const std::array parts{state.identity, static_cast<std::uint64_t>(state.changed_ns), state.size};
  std::memcpy(state.id.data(), parts.data(), state.id.size());
  return state;
}

bool FileState::is_folder() const { return S_ISDIR(mode); }
bool FileState::is_regular() const { return S_ISREG(mode); }
bool FileState::is_symlink() const { return S_ISLNK(mode); }

bool FileState::same_stamp(const FileState& other) const {
  return identity == other.identity && size == other.size && changed_ns == other.changed_ns &&
         modified_ns == other.modified_ns;
}

bool FileState::same_content(const FileState& other) const {
  if ((mode & S_IFMT) != (other.mode & S_IFMT)) return false;
  return id == other.id || (!(is_hashed() && other.is_hashed()) && same_stamp(other));
}

std::string shown_path(const std::string& key) { return key.starts_with("./") ? key.substr(2) : key; }

std::string key_for(const std::string& path, const std::string& workspace) {
  return is_beneath(path, workspace) ? child_of(".", relative_to(path, workspace)) : relative_to(path, workspace);
}

std::string path_for(const std::string& key, const std::string& workspace) {
  return key.starts_with('/') ? key : key == "." ? workspace : child_of(workspace, key.substr(2));
}

}  // namespace keepup
