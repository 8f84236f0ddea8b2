#include "workspace/setup/working_copy.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <unordered_set>

#include "base/path.h"
#include "base/tree_copy.h"
#include "host/cache_folder.h"
#include "wire/codec.h"

namespace keepup {
namespace {

using Stamps = std::vector<std::uint64_t>;

std::uint64_t stamp_of(const std::string& path, const FileInfo& file) {
  return std::hash<std::string>()(
      cat(path, '\0', file.identity(), ' ', file.changed_ns, ' ', file.modified_ns, ' ', file.size, ' ', file.mode));
}

// An access list is one of these, and would pass to each file that is made in the folder.
void remove_own_attributes(const Fd& folder) {
  std::string names(std::size_t{64} << 10U, '\0');
  names.resize(static_cast<std::size_t>(std::max<ssize_t>(flistxattr(folder.get(), names.data(), names.size()), 0)));
  for (const std::string& name : split(names, '\0')) {
    if (!name.starts_with("security.")) fremovexattr(folder.get(), name.c_str());
  }
}

class Restorer {
 public:
  Restorer(const Stamps& known, FolderWatch::Hints hints, FolderWatch& watch)
      : known_(known.begin(), known.end()), hints_(std::move(hints)), watch_(watch) {}

  void restore(const FolderEntry& from, const FolderEntry& to, const std::string& path, int depth = 0) {
    const auto wanted = best_effort::file_info(from.folder, from.name);
    if (!wanted) throw system_error(cat("cannot look at ", path, " in the set-up's result"));
    if (depth > deepest_copy) throw Error(cat("folders are nested more than ", deepest_copy, " deep"));
    const auto found = best_effort::file_info(to.folder, to.name);
    const auto hint = hints_.find(path);
    const bool is_same =
        found && known_.contains(stamp_of(path, *found)) && (hint == hints_.end() || !hint->second.was_written);
    const bool are_folders = found && found->is_folder() && wanted->is_folder();
    if (found && !is_same && !are_folders) remove(to);
    if (wanted->is_folder()) {
      if (!are_folders) mkdirat(to.folder, to.name.c_str(), 0700);
      restore_folder(from, to, path, depth, is_same);
    } else if (!is_same) {
      copy_leaf(from, *wanted, to);
    }
    const auto now = is_same && !are_folders ? found : best_effort::file_info(to.folder, to.name);
    if (now) stamps.push_back(stamp_of(path, *now));
  }

  Stamps stamps;

 private:
  static void remove(const FolderEntry& entry) {
    remove_hostile_tree(child_of(proc_path(entry.folder), entry.name));
    if (best_effort::file_info(entry.folder, entry.name)) throw Error(cat("cannot remove ", entry.name));
  }

  void restore_folder(const FolderEntry& from, const FolderEntry& to, const std::string& path, int depth,
                      bool is_same) {
    const FileInfo before = best_effort::file_info(to.folder, to.name).value_or(FileInfo{});
    if ((before.mode & S_IRWXU) != S_IRWXU && fchmodat(to.folder, to.name.c_str(), 0700, 0) != 0)
      throw system_error(cat("cannot open up ", path));
    const Fd source = open_real_folder(from);
    const Fd copy = open_real_folder(to);
    watch_.add(copy, path);
    const Strings names = list_folder(proc_path(source.get()));
    if (!is_same) remove_own_attributes(copy);
    for (const std::string& name : list_folder(proc_path(copy.get()))) {
      if (!std::ranges::binary_search(names, name)) remove({copy.get(), name});
    }
    for (const std::string& name : names)
      restore({source.get(), name}, {copy.get(), name}, child_of(path, name), depth + 1);
    if (!is_same || best_effort::file_info(copy.get(), "") != before)
      copy_attributes(best_effort::file_info(source.get(), "").value(), copy.get());
  }

  const std::unordered_set<std::uint64_t> known_;
  const FolderWatch::Hints hints_;
  FolderWatch& watch_;
};

bool is_in_memory(const std::string& folder) {
  struct statfs filesystem {};
  return statfs(folder.c_str(), &filesystem) != 0 || filesystem.f_type == TMPFS_MAGIC;
}

void move_stamps(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) throw system_error(cat("cannot rename ", from));
}

}  // namespace

// Nothing here is forced to the disk, so a copy counts only until the machine restarts.
std::string WorkingCopy::stamps_file(bool is_lent) const {
  static const std::string boot(trim(best_effort::read_file("/proc/sys/kernel/random/boot_id")));
  return cat(folder_, is_lent ? ".lent" : cat(".whole-", boot));
}

bool WorkingCopy::try_lock() {
  make_folders(parent_of(folder_), 0700);
  Fd lock(open(cat(folder_, ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) lock_ = std::move(lock);
  if (!lock_ && errno != EWOULDBLOCK) throw system_error(cat("cannot lock ", folder_));
  return static_cast<bool>(lock_);
}

bool WorkingCopy::is_whole() const { return exists(stamps_file(false)); }

void WorkingCopy::take() {
  if (is_whole()) return move_stamps(stamps_file(false), stamps_file(true));
  // What a killed daemon had running may still be writing, so not even the folders are used again.
  for (const std::string& name : list_folder(parent_of(folder_))) {
    if (name.starts_with(cat(base_name(folder_), ".whole-"))) remove_tree(child_of(parent_of(folder_), name));
  }
  remove_hostile_tree(folder_);
  write_file(stamps_file(true), wire::encode(Stamps{}), 0600);
  restore();
}

bool WorkingCopy::is_untouched() {
  is_touched_ = watch_.collect() || is_touched_ || watch_.may_miss_changes();
  return !is_touched_;
}

void WorkingCopy::put_back() {
  if (!is_untouched()) restore();
  move_stamps(stamps_file(true), stamps_file(false));
}

void WorkingCopy::restore() {
  while (watch_.collect()) {
  }
  // On a tmpfs, a write through mmap may leave a file's times as they were. Only its event tells of it.
  const bool are_stamps_enough = !watch_.may_miss_changes() || !is_in_memory(parent_of(folder_));
  const std::string saved = read_file(stamps_file(true), SIZE_MAX).value_or("");
  Restorer restorer(are_stamps_enough ? wire::decode<Stamps>(saved) : Stamps{}, watch_.take_hints(), watch_);
  watch_.start_afresh();
  restorer.restore({AT_FDCWD, result_}, {AT_FDCWD, folder_}, "/");
  write_file(stamps_file(true), wire::encode(restorer.stamps), 0600);
  // A change within the clock's present tick would not show in a file's times.
  usleep(10'000);
  while (watch_.collect()) {
  }
  watch_.take_hints();
  watch_.start_afresh();
  is_touched_ = false;
}

}  // namespace keepup
