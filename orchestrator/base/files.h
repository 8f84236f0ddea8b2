#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace keepup {

// What stat says of a file. Inode numbers are reused at once, so `same_file` compares birth times too.
struct FileInfo {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t born_ns = 0;
  std::int64_t changed_ns = 0;
  std::int64_t modified_ns = 0;
  std::uint64_t size = 0;
  mode_t mode = 0;
  uid_t owner = 0;
  gid_t group = 0;
  std::uint32_t links = 0;

  bool is_folder() const;
  bool is_regular() const;
  bool is_symlink() const;
  bool same_file(const FileInfo& other) const;
  bool operator==(const FileInfo&) const = default;
};

// True when two descriptors are open on one file.
bool same_file(int first, int second);

// "Absent" and "could not tell" differ. These give nothing only for a path that leads nowhere, and throw when the disk
// will not say, as for a folder that may not be read.

// Does not follow a final symlink.
std::optional<FileInfo> file_info(const std::string& path);
// These two follow symlinks.
bool exists(const std::string& path);
bool is_folder(const std::string& path);
std::optional<std::string> real_path(const std::string& path);
// Resolves symlinks in as much of an absolute path as exists.
std::string real_path_so_far(const std::string& path);
// The same, through links that lead nowhere yet too: where a write would land. Each link on the way is added to
// `links`.
std::string follow_links(const std::string& path, Strings* links = nullptr);
// Nothing for what is not a symlink.
std::optional<std::string> read_link(const std::string& path);
// Sorted names.
Strings list_folder(const std::string& path);

// True when a folder that is another user's bars the way to the path, so that no command of this user can reach it
// either. A folder of the user's own does not count, since a command could change its mode.
bool is_out_of_reach(const std::string& path);

constexpr std::size_t default_read_limit = std::size_t{1} << 20U;
// Nothing when the file does not exist. Throws when it cannot be read, is not a regular file or exceeds `limit`.
std::optional<std::string> read_file(const std::string& path, std::size_t limit = default_read_limit);
void write_file(const std::string& path, std::string_view content, mode_t mode);
void make_folders(const std::string& path, mode_t mode);
// For files in a repository, whose author may have left symlinks in wait: neither of these follows one.
void replace_file(const std::string& path, std::string_view content);
void make_own_folder(const std::string& path);

void remove_tree(const std::string& path);

// The same questions, for where no fence, guard or report depends on the answer. Any failure gives nothing, and sets
// errno.
namespace best_effort {

// An empty `path` asks about `folder` itself.
std::optional<FileInfo> file_info(int folder, const std::string& path);
std::optional<FileInfo> file_info(const std::string& path);
bool exists(const std::string& path);
bool is_folder(const std::string& path);
std::optional<std::string> real_path(const std::string& path);
std::string real_path_so_far(const std::string& path);
std::optional<std::string> read_link(const std::string& path);
Strings list_folder(const std::string& path);
std::string read_file(const std::string& path, std::size_t limit = default_read_limit);

}  // namespace best_effort

}  // namespace keepup
