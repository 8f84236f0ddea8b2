#include "workspace/setup/setup_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "base/tree_copy.h"
#include "digest/state_names.h"
#include "host/cache_folder.h"

namespace keepup {
namespace {

constexpr std::size_t kept_setups = 4;
constexpr const char* unfinished_prefix = "unfinished-";

// After a power cut, a name must not be there without its content.
void flush_disk(const Fd& folder) {
  if (syncfs(folder.get()) != 0) throw system_error("cannot write the set-up's result to the disk");
}

// A set-up may leave a file that even its owner cannot read, and so could not copy.
void open_up(const std::string& path, int depth = 0) {
  if (depth > deepest_copy) throw Error(cat("the set-up has nested folders more than ", deepest_copy, " deep"));
  const FileInfo info = file_info(path).value_or(FileInfo{});
  const mode_t needed = info.is_folder() ? S_IRUSR | S_IXUSR : info.is_regular() ? S_IRUSR : 0;
  if ((info.mode & needed) != needed) chmod(path.c_str(), (info.mode | needed) & 0777U);
  for (const std::string& name : info.is_folder() ? list_folder(path) : Strings{})
    open_up(child_of(path, name), depth + 1);
}

void remove_if_unused(const std::string& path) {
  const Fd lock(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return;
  // Half of a result must not be left under its name.
  const std::string aside = child_of(parent_of(path), cat(unfinished_prefix, random_hex(6)));
  if (rename(path.c_str(), aside.c_str()) == 0) remove_hostile_tree(aside);
}

}  // namespace

SetupFolder::SetupFolder(const std::string& setups, const std::string& key) : path_(child_of(setups, key)) {
  // It may be removed while this waits for the lock.
  while (!use_ || !file_info(path_).value_or(FileInfo{}).same_file(best_effort::file_info(use_.get(), "").value())) {
    make_folders(path_, 0700);
    use_ = open_real_folder({AT_FDCWD, path_});
    if (TEMP_FAILURE_RETRY(flock(use_.get(), LOCK_SH)) != 0) throw system_error(cat("cannot lock ", path_));
  }
  futimens(use_.get(), nullptr);
}

std::string SetupFolder::result() const { return child_of(path_, "result"); }
bool SetupFolder::has_result() const { return exists(result()); }
std::string SetupFolder::lasting_copy() const { return child_of(path_, "lasting"); }
bool SetupFolder::has_lasting_copy() const { return exists(child_of(lasting_copy(), "whole")); }

Fd SetupFolder::try_turn() const {
  Fd turn(openat(use_.get(), "turn", O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (flock(turn.get(), LOCK_EX | LOCK_NB) == 0) return turn;
  if (errno != EWOULDBLOCK) throw system_error(cat("cannot lock ", path_));
  return {};
}

// The name is new, since what a killed daemon had running may still be writing to the last one.
std::string SetupFolder::begin() const {
  for (const std::string& name : list_folder(path_)) {
    if (name.starts_with(unfinished_prefix)) remove_hostile_tree(child_of(path_, name));
  }
  std::string folder = child_of(path_, cat(unfinished_prefix, random_hex(6)));
  make_folders(folder, 0700);
  return folder;
}

void SetupFolder::keep(const std::string& filled) const {
  open_up(filled);
  if (!list_folder(filled).empty()) flush_disk(use_);
  if (rename(filled.c_str(), result().c_str()) != 0) throw system_error(cat("cannot keep the set-up in ", path_));
}

void SetupFolder::make_lasting_copy() const {
  remove_hostile_tree(lasting_copy());
  copy_tree({AT_FDCWD, result()}, {AT_FDCWD, lasting_copy()});
  if (!list_folder(result()).empty()) flush_disk(use_);
  write_file(child_of(lasting_copy(), "whole"), "", 0600);
}

// A run that cannot change the project must not leave code behind for one that can.
bool keeps_private_changes(const Profile& profile) {
  const bool carries_nothing = profile.base == "ci" || profile.setting("caches").layer != Layer::built_in;
  return profile.sandbox_mode != SandboxMode::read_only && !profile.stage && (profile.caches || !carries_nothing);
}

void expire_setups(const std::string& setups) {
  std::multimap<std::int64_t, std::string, std::greater<>> by_use;
  for (const std::string& name : list_folder(setups)) {
    const std::string path = child_of(setups, name);
    // What was installed with no set-up could not be made again.
    if (name == "none") continue;
    if (name.starts_with(unfinished_prefix) || !exists(child_of(path, "result"))) {
      remove_if_unused(path);
    } else {
      by_use.emplace(file_info(path).value_or(FileInfo{}).modified_ns, path);
    }
  }
  std::size_t count = 0;
  for (const auto& entry : by_use) {
    if (++count > kept_setups) remove_if_unused(entry.second);
  }
}

wire::DiskUse clean_setups(const Folders& folders, const std::string& workspace, bool dry_run) {
  const std::string setups = setups_folder(folders, workspace);
  const std::string logs = service_logs_folder(folders, workspace);
  const auto measure = [&] { return cache_size(setups).value_or(0) + cache_size(logs).value_or(0); };
  const std::int64_t before = measure();
  if (dry_run) return {workspace, "setup", before};
  for (const std::string& name : list_folder(setups)) remove_if_unused(child_of(setups, name));
  for (const std::string& name : list_folder(logs)) {
    const Fd log(open(child_of(logs, name).c_str(), O_RDONLY | O_CLOEXEC));
    if (flock(log.get(), LOCK_EX | LOCK_NB) == 0) unlink(child_of(logs, name).c_str());
  }
  return {workspace, "setup", before, before - measure()};
}

}  // namespace keepup
