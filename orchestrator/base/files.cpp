#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/digest.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"

namespace keepup {
namespace {

std::int64_t nanoseconds(const statx_timestamp& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

}  // namespace

bool FileInfo::is_folder() const { return S_ISDIR(mode); }
bool FileInfo::is_regular() const { return S_ISREG(mode); }
bool FileInfo::is_symlink() const { return S_ISLNK(mode); }

bool FileInfo::same_file(const FileInfo& other) const {
  return device == other.device && inode == other.inode && born_ns == other.born_ns;
}

std::optional<FileInfo> file_info(int folder, const std::string& path) {
  struct statx found {};
  if (statx(folder, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &found) != 0) {
    return std::nullopt;
  }
  return FileInfo{.device = makedev(found.stx_dev_major, found.stx_dev_minor),
                  .inode = found.stx_ino,
                  .born_ns = (found.stx_mask & STATX_BTIME) != 0 ? nanoseconds(found.stx_btime) : 0,
                  .changed_ns = nanoseconds(found.stx_ctime),
                  .modified_ns = nanoseconds(found.stx_mtime),
                  .size = found.stx_size,
                  .mode = found.stx_mode,
                  .owner = found.stx_uid,
                  .group = found.stx_gid,
                  .links = found.stx_nlink};
}

std::optional<FileInfo> file_info(const std::string& path) { return file_info(AT_FDCWD, path); }

bool same_file(int first, int second) {
  const auto one = file_info(first, "");
  const auto other = file_info(second, "");
  return one && other && one->same_file(*other);
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  struct stat found {};
  return stat(path.c_str(), &found) == 0 && S_ISDIR(found.st_mode);
}

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  if (realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

std::string real_path_so_far(const std::string& path) {
  for (std::string known = path; known.size() > 1; known = parent_of(known)) {
    if (const auto resolved = real_path(known)) return absolute_path(*resolved + path.substr(known.size()), "/");
  }
  return absolute_path(path, "/");
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length < 0) return std::nullopt;
  return std::string(target.data(), static_cast<std::size_t>(length));
}

Strings list_folder(const std::string& path) {
  Strings names;
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return names;
  while (const dirent* entry = readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(folder);
  std::ranges::sort(names);
  return names;
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  // Without O_NONBLOCK a FIFO left in a file's place would hang the open.
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  const auto info = file ? file_info(file.get(), "") : std::nullopt;
  if (!info) throw system_error(cat("cannot read ", path), "check the file's permissions");
  if (!info->is_regular()) throw Error(cat(path, " is not a regular file"), "name a file");
  std::string content;
  std::array<char, 16384> buffer;
  for (;;) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count < 0) throw system_error(cat("cannot read ", path));
    if (count == 0) return content;
    content.append(buffer.data(), static_cast<std::size_t>(count));
    if (content.size() > limit) throw Error(cat(path, " is larger than ", limit, " bytes"), "make it smaller");
  }
}

std::string read_file_or_empty(const std::string& path, std::size_t limit) {
  try {
    return read_file(path, limit).value_or("");
  } catch (const Error&) {
    return {};
  }
}

void write_file(const std::string& path, std::string_view content, mode_t mode) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  if (!file || !write_all(file.get(), content)) throw system_error(cat("cannot write ", path));
}

void make_folders(const std::string& path, mode_t mode) {
  if (is_folder(path)) return;
  make_folders(parent_of(path), mode);
  if (mkdir(path.c_str(), mode) != 0 && !is_folder(path)) throw system_error(cat("cannot create ", path));
}

void remove_tree(const std::string& path) {
  if (unlink(path.c_str()) == 0 || errno != EISDIR) return;
  for (const std::string& name : list_folder(path)) remove_tree(child_of(path, name));
  rmdir(path.c_str());
}

void replace_file(const std::string& path, std::string_view content) {
  const std::string temporary = cat(path, '.', random_hex(6));
  write_file(temporary, content, 0666);
  if (rename(temporary.c_str(), path.c_str()) == 0) return;
  const int error = errno;
  unlink(temporary.c_str());
  throw Error(cat("cannot write ", path, ": ", errno_text(error)));
}

void make_own_folder(const std::string& path) {
  if (real_path_so_far(path) != path) throw Error(cat(path, " is reached through a symlink"), "make it a real folder");
  make_folders(path, 0777);
}

}  // namespace keepup
