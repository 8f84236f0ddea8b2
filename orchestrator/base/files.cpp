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

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/random.h"

namespace keepup {
namespace {

std::int64_t nanoseconds(const statx_timestamp& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

// Call after a system call on `path` has failed. Throws unless errno says that there is no such file.
void require_absent(const std::string& path) {
  if (means_absent(errno)) return;
  throw system_error(cat("cannot look at ", path), "check its permissions, and those of the folders above it");
}

template <class Answer>
Answer or_absent(const std::string& path, Answer answer) {
  if (!answer) require_absent(path);
  return answer;
}

template <class Resolve>
std::string resolve_so_far(const std::string& path, Resolve resolve) {
  for (std::string known = path; known.size() > 1; known = parent_of(known)) {
    if (const auto resolved = resolve(known)) return absolute_path(*resolved + path.substr(known.size()), "/");
  }
  return absolute_path(path, "/");
}

std::optional<Strings> read_names(const std::string& path) {
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return std::nullopt;
  Strings names;
  errno = 0;
  for (const dirent* entry = readdir(folder); entry != nullptr; errno = 0, entry = readdir(folder)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  const int error = errno;
  closedir(folder);
  std::ranges::sort(names);
  errno = error;
  return error == 0 ? std::optional(std::move(names)) : std::nullopt;
}

}  // namespace

bool FileInfo::is_folder() const { return S_ISDIR(mode); }
bool FileInfo::is_regular() const { return S_ISREG(mode); }
bool FileInfo::is_symlink() const { return S_ISLNK(mode); }

bool FileInfo::same_file(const FileInfo& other) const {
  return device == other.device && inode == other.inode && born_ns == other.born_ns;
}

std::optional<FileInfo> best_effort::file_info(int folder, const std::string& path) {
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

std::optional<FileInfo> best_effort::file_info(const std::string& path) { return file_info(AT_FDCWD, path); }

bool best_effort::exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool best_effort::is_folder(const std::string& path) { return !path.empty() && exists(cat(path, '/')); }

std::optional<std::string> best_effort::real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  if (realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

std::string best_effort::real_path_so_far(const std::string& path) { return resolve_so_far(path, real_path); }

std::optional<std::string> best_effort::read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length < 0) return std::nullopt;
  return std::string(target.data(), static_cast<std::size_t>(length));
}

Strings best_effort::list_folder(const std::string& path) { return read_names(path).value_or(Strings{}); }

std::string best_effort::read_file(const std::string& path, std::size_t limit) {
  try {
    return keepup::read_file(path, limit).value_or("");
  } catch (const Error&) {
    return {};
  }
}

bool means_absent(int error) { return error == ENOENT || error == ENOTDIR || error == ELOOP; }

bool same_file(int first, int second) {
  const auto one = best_effort::file_info(first, "");
  const auto other = best_effort::file_info(second, "");
  return one && other && one->same_file(*other);
}

std::optional<FileInfo> file_info(const std::string& path) { return or_absent(path, best_effort::file_info(path)); }

bool exists(const std::string& path) { return or_absent(path, best_effort::exists(path)); }

bool is_folder(const std::string& path) { return !path.empty() && or_absent(path, best_effort::is_folder(path)); }

std::optional<std::string> real_path(const std::string& path) { return or_absent(path, best_effort::real_path(path)); }

std::string real_path_so_far(const std::string& path) { return resolve_so_far(path, real_path); }

std::optional<std::string> read_link(const std::string& path) {
  auto target = best_effort::read_link(path);
  if (!target && errno != EINVAL) require_absent(path);
  return target;
}

std::string follow_links(const std::string& path, Strings* links) {
  constexpr int most_links = 40;
  std::string reached = "/";
  Strings ahead = split(path, '/');
  for (int followed = 0; !ahead.empty();) {
    reached = absolute_path(ahead.front(), reached);
    ahead.erase(ahead.begin());
    const auto target = read_link(reached);
    if (!target) continue;
    if (++followed > most_links) throw Error(cat(path, " leads through too many symlinks"), "remove the loop");
    if (links != nullptr) links->push_back(reached);
    const Strings names = split(*target, '/');
    ahead.insert(ahead.begin(), names.begin(), names.end());
    reached = target->starts_with('/') ? "/" : parent_of(reached);
  }
  return reached;
}

Strings list_folder(const std::string& path) { return or_absent(path, read_names(path)).value_or(Strings{}); }

bool is_out_of_reach(const std::string& path) {
  const std::string reached = best_effort::real_path_so_far(path);
  for (std::string folder = parent_of(reached); folder != "/"; folder = parent_of(folder)) {
    if (const auto info = best_effort::file_info(folder))
      return info->owner != geteuid() && access(folder.c_str(), X_OK) != 0 && errno == EACCES;
  }
  return false;
}

std::optional<std::string> read_file(const std::string& path, std::size_t limit) {
  // Without O_NONBLOCK a FIFO left in a file's place would hang the open.
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
  const auto info = file ? best_effort::file_info(file.get(), "") : std::nullopt;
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

void write_file(const std::string& path, std::string_view content, mode_t mode) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  if (!file || !write_all(file.get(), content)) throw system_error(cat("cannot write ", path));
}

void make_folders(const std::string& path, mode_t mode) {
  if (best_effort::is_folder(path)) return;
  make_folders(parent_of(path), mode);
  if (mkdir(path.c_str(), mode) != 0 && (errno != EEXIST || !is_folder(path)))
    throw system_error(cat("cannot create ", path));
}

void remove_tree(const std::string& path) {
  if (unlink(path.c_str()) == 0 || errno != EISDIR) return;
  for (const std::string& name : best_effort::list_folder(path)) remove_tree(child_of(path, name));
  rmdir(path.c_str());
}

void replace_file(const std::string& path, std::string_view content) {
  const std::string temporary = cat(path, '.', random_hex(6));
  const Fd file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file && write_all(file.get(), content) && rename(temporary.c_str(), path.c_str()) == 0) return;
  const int error = errno;
  unlink(temporary.c_str());
  throw Error(cat("cannot write ", path, ": ", errno_text(error)));
}

void make_own_folder(const std::string& path) {
  if (real_path_so_far(path) != path) throw Error(cat(path, " is reached through a symlink"), "make it a real folder");
  make_folders(path, 0777);
}

}  // namespace keepup
