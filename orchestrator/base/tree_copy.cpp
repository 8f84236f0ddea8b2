#include "base/tree_copy.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/error.h"

namespace keepup {
namespace {

std::array<timespec, 2> times_to_copy(const FileInfo& info) {
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t time = std::max<std::int64_t>(info.modified_ns, 0);
  return {{{0, UTIME_OMIT}, {time / second, time % second}}};
}

void copy_symlink(const FolderEntry& from, const FileInfo& info, const FolderEntry& to) {
  std::string target(PATH_MAX, '\0');
  if (readlinkat(from.folder, from.name.c_str(), target.data(), target.size() - 1) < 0 ||
      symlinkat(target.c_str(), to.folder, to.name.c_str()) != 0 ||
      (geteuid() == 0 && fchownat(to.folder, to.name.c_str(), info.owner, info.group, AT_SYMLINK_NOFOLLOW) != 0))
    throw system_error(cat("cannot copy ", from.name));
}

void copy_beneath(const FolderEntry& from, const FolderEntry& to, const CopyFilter& takes, const std::string& path,
                  int depth) {
  auto info = best_effort::file_info(from.folder, from.name);
  if (!info && errno != ENOENT) throw system_error(cat("cannot look at ", from.name));
  if (!info || (takes && !takes(path, *info))) return;
  if (!info->is_folder()) return copy_leaf(from, *info, to);
  if (depth > deepest_copy) throw Error(cat("folders are nested more than ", deepest_copy, " deep"));
  if (mkdirat(to.folder, to.name.c_str(), 0700) != 0 && errno != EEXIST)
    throw system_error(cat("cannot copy ", from.name));
  const Fd source = open_real_folder(from);
  const Fd copy = open_real_folder(to);
  for (const std::string& name : list_folder(proc_path(source.get())))
    copy_beneath({source.get(), name}, {copy.get(), name}, takes, cat(path, '/', name), depth + 1);
  copy_attributes(*info, copy.get());
}

}  // namespace

void copy_content(int from, int to) {
  if (ioctl(to, FICLONE, from) == 0) return;
  for (ssize_t count = 1; count > 0;) {
    count = sendfile(to, from, nullptr, std::size_t{1} << 30U);
    if (count < 0) throw system_error("cannot copy a file");
  }
}

Fd open_real_folder(const FolderEntry& entry) {
  Fd folder(openat(entry.folder, entry.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder) throw system_error(cat("cannot open the folder ", entry.name));
  return folder;
}

void copy_attributes(const FileInfo& info, int to) {
  const FileInfo now = best_effort::file_info(to, "").value_or(FileInfo{});
  const bool changes_owner = geteuid() == 0 && (now.owner != info.owner || now.group != info.group);
  if ((changes_owner && fchown(to, info.owner, info.group) != 0) || fchmod(to, info.mode & 0777U) != 0 ||
      futimens(to, times_to_copy(info).data()) != 0)
    throw system_error("cannot give a copy its mode");
}

void copy_leaf(const FolderEntry& from, const FileInfo& info, const FolderEntry& to) {
  if (info.is_symlink()) copy_symlink(from, info, to);
  if (!info.is_regular()) return;
  const Fd source(openat(from.folder, from.name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!source && errno == ENOENT) return;
  if (!source) throw system_error(cat("cannot read ", from.name));
  if (!best_effort::file_info(source.get(), "").value_or(FileInfo{}).same_file(info))
    throw Error(cat(from.name, " was replaced while it was being copied"), "run again");
  const Fd copy(openat(to.folder, to.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!copy) throw system_error(cat("cannot copy ", from.name));
  copy_content(source.get(), copy.get());
  copy_attributes(info, copy.get());
}

void copy_tree(const FolderEntry& from, const FolderEntry& to, const CopyFilter& takes) {
  copy_beneath(from, to, takes, "", 0);
}

}  // namespace keepup
