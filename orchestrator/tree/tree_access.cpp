#include "tree/tree_access.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"

namespace keepup {
namespace {

Fd open_real_folder(const std::string& path) {
  const open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  return Fd(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
}

// The file's state, if it is the user's own and lacks some of the permissions.
std::optional<FileState> lacking(const Fd& handle, mode_t needed) {
  static const uid_t user = geteuid();
  // A guest may be root, and has no capabilities even then.
  static const bool reads_anything = user == 0 && prctl(PR_CAPBSET_READ, CAP_DAC_OVERRIDE) == 1;
  const auto info = reads_anything ? std::nullopt : best_effort::file_info(handle.get(), "");
  return info && info->owner == user && (info->mode & needed) != needed ? std::optional(FileState::of(info))
                                                                        : std::nullopt;
}

void change_mode(const Fd& handle, mode_t mode) { chmod(proc_path(handle.get()).c_str(), mode & ALLPERMS); }

}  // namespace

TreeAccess::~TreeAccess() {
  for (const auto& [key, state] : backwards(final_modes_)) {
    const Fd folder = open_real_folder(path_of(key));
    if (folder && FileState::of(best_effort::file_info(folder.get(), "")).identity == state.identity)
      change_mode(folder, state.mode);
  }
}

std::string TreeAccess::path_of(const std::string& key) const {
  for (const auto& [top, path] : roots_) {
    if (is_within(key, top)) return path + key.substr(top.size());
  }
  return {};
}

Fd TreeAccess::open_folder(const std::string& key, mode_t needed) {
  Fd folder = open_real_folder(path_of(key));
  if (!folder && errno == EACCES && !roots_.contains(key) && open_folder(parent_of(key), S_IXUSR))
    folder = open_real_folder(path_of(key));
  if (const auto closed = folder ? lacking(folder, needed) : std::nullopt) {
    const std::lock_guard lock(mutex_);
    final_modes_.emplace(key, *closed);
    change_mode(folder, closed->mode | needed);
  }
  return folder;
}

Fd TreeAccess::open_parent(const std::string& key) {
  return roots_.contains(key) ? open_real_folder(parent_of(path_of(key))) : open_folder(parent_of(key), S_IXUSR);
}

Fd TreeAccess::open_file(const Fd& folder, const std::string& key) const {
  // Without O_NONBLOCK, a FIFO that was just put in the file's place would hang the open.
  constexpr int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  const std::string name = base_name(key);
  Fd file(openat(folder.get(), name.c_str(), flags | O_NOFOLLOW));
  if (file || errno != EACCES) return file;
  const Fd handle(openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (const auto closed = handle ? lacking(handle, S_IRUSR) : std::nullopt; closed && closed->is_regular()) {
    change_mode(handle, closed->mode | S_IRUSR);
    file = Fd(open(proc_path(handle.get()).c_str(), flags));
    change_mode(handle, closed->mode);
  }
  if (!file) errno = EACCES;
  return file;
}

Fd TreeAccess::open_file(const std::string& key) {
  const Fd folder = open_parent(key);
  return folder ? open_file(folder, key) : Fd();
}

FileState TreeAccess::state_of(const Fd& folder, const std::string& key) {
  const auto info = best_effort::file_info(folder.get(), base_name(roots_.contains(key) ? path_of(key) : key));
  if (!info && !means_absent(errno)) throw system_error(cat("cannot look at ", shown_path(key)));
  FileState state = FileState::of(info);
  if (!state.is_folder()) return state;
  const std::lock_guard lock(mutex_);
  if (const auto set = final_modes_.find(key); set != final_modes_.end() && set->second.identity == state.identity)
    state.mode = set->second.mode;
  return state;
}

FileState TreeAccess::state_of(const std::string& key) {
  const Fd folder = open_parent(key);
  if (!folder && !means_absent(errno)) throw system_error(cat("cannot look at ", shown_path(key)));
  return folder ? state_of(folder, key) : FileState{};
}

void TreeAccess::set_folder_mode(const std::string& key, const FileState& folder) {
  const std::lock_guard lock(mutex_);
  final_modes_[key] = folder;
}

}  // namespace keepup
