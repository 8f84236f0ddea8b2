#include "host/cache_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/random.h"

namespace keepup {
namespace {

constexpr int deepest = 128;
// An empty file still uses up an inode.
constexpr std::int64_t least_size = 1024;

// Whatever mode a sandbox gave the folder, its owner can open it up again.
Fd enter(int parent, const std::string& name, mode_t needed) {
  Fd folder(openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  const auto info = folder ? best_effort::file_info(folder.get(), "") : std::nullopt;
  if (info && (info->mode & needed) != needed) chmod(proc_path(folder.get()).c_str(), (info->mode | needed) & 0777U);
  return folder;
}

std::int64_t size_beneath(const Fd& folder, int depth) {
  if (depth > deepest) throw Error("the folders are nested too deeply");
  std::int64_t total = 0;
  for (const std::string& name : list_folder(proc_path(folder.get()))) {
    struct stat entry {};
    if (fstatat(folder.get(), name.c_str(), &entry, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno == ENOENT) continue;
      throw system_error("cannot look at a file");
    }
    // A file's size is divided among its hard links.
    total += std::max(entry.st_blocks * S_BLKSIZE / static_cast<std::int64_t>(std::max<nlink_t>(entry.st_nlink, 1)),
                      least_size);
    if (!S_ISDIR(entry.st_mode)) continue;
    if (const Fd inner = enter(folder.get(), name, S_IRUSR | S_IXUSR)) total += size_beneath(inner, depth + 1);
  }
  return total;
}

// A folder that lies too deep is moved to the top instead. True when that happened, and another pass is needed.
bool remove_beneath(const Fd& folder, int top, int depth) {
  bool moved = false;
  for (const std::string& name : best_effort::list_folder(proc_path(folder.get()))) {
    if (unlinkat(folder.get(), name.c_str(), 0) == 0) continue;
    const Fd inner = enter(folder.get(), name, S_IRWXU);
    if (!inner) continue;
    if (depth < deepest ? remove_beneath(inner, top, depth + 1)
                        : renameat(folder.get(), name.c_str(), top, random_hex(8).c_str()) == 0)
      moved = true;
    unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR);
  }
  return moved;
}

}  // namespace

std::optional<std::int64_t> cache_size(const std::string& folder) {
  try {
    const Fd top = enter(AT_FDCWD, folder, S_IRUSR | S_IXUSR);
    return top ? size_beneath(top, 0) : 0;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void empty_cache(const std::string& folder) {
  constexpr int most_passes = 10'000;
  const Fd top = enter(AT_FDCWD, folder, S_IRWXU);
  for (int pass = 0; top && pass < most_passes && remove_beneath(top, top.get(), 0);) ++pass;
}

void remove_hostile_tree(const std::string& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return;
  empty_cache(path);
  rmdir(path.c_str());
}

void make_kept_folder(const std::string& path, const Identity& user) {
  make_folders(path, 0700);
  const FileInfo info = file_info(path).value_or(FileInfo{});
  if (info.owner != user.uid || info.group != user.gid) hand_over(path, user);
}

void hand_over(const std::string& path, const Identity& user) {
  if (geteuid() == 0 && lchown(path.c_str(), user.uid, user.gid) != 0)
    throw system_error(cat("cannot hand ", path, " to its user"));
}

}  // namespace keepup
