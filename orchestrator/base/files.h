// Reads and writes the disk, and keeps "it is not there" apart from "I could not look".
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
  // The inode and the birth time as one number, which is the same through any mount. A project's history stores it.
  std::uint64_t identity() const { return inode * 0x9e3779b97f4a7c15U + static_cast<std::uint64_t>(born_ns); }
  bool operator==(const FileInfo&) const = default;
};

// True when two descriptors are open on one file.
bool same_file(int first, int second);
// True for an errno which says that there is no such file.
bool means_absent(int error);

// The functions below give nothing (or false) only for a path that does not exist. They throw when they cannot tell, as
// for a folder that may not be read.

// Does not follow a final symlink.
std::optional<FileInfo> file_info(const std::string& path);
// `exists` and `is_folder` follow symlinks.
bool exists(const std::string& path);
bool is_folder(const std::string& path);
std::optional<std::string> real_path(const std::string& path);
// Resolves symlinks in as much of an absolute path as exists.
std::string real_path_so_far(const std::string& path);
// Where a write to the path would land: like `real_path_so_far`, but it also follows symlinks whose target is missing.
// Each symlink on the way is added to `links`.
std::string follow_links(const std::string& path, Strings* links = nullptr);
// Nothing for what is not a symlink.
std::optional<std::string> read_link(const std::string& path);
// Sorted names.
Strings list_folder(const std::string& path);

// True when the path is behind another user's folder that this user may not enter, so that no sandboxed command can
// reach it either. A folder of the user's own does not count, since a command could change its mode.
bool is_out_of_reach(const std::string& path);

constexpr std::size_t default_read_limit = std::size_t{1} << 20U;
// Nothing when the file does not exist. Throws when it cannot be read, is not a regular file or exceeds `limit`.
std::optional<std::string> read_file(const std::string& path, std::size_t limit = default_read_limit);
void write_file(const std::string& path, std::string_view content, mode_t mode);
void make_folders(const std::string& path, mode_t mode);
// Neither `replace_file` nor `make_own_folder` writes through a symlink at `path`. Use them in a repository, whose
// author could otherwise redirect the write to any of the user's files.
void replace_file(const std::string& path, std::string_view content);
void make_own_folder(const std::string& path);

void remove_tree(const std::string& path);

// Versions that never throw: any failure gives nothing, and sets errno. Do not use them to decide what is protected or
// reported, or an unreadable file would pass for a missing one.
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
