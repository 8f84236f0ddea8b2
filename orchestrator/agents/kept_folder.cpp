#include "agents/kept_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/random.h"
#include "base/scope_exit.h"
#include "host/cache_folder.h"

namespace keepup::agents {
namespace {

constexpr const char* reset_remedy = "start afresh with 'keepup agent NAME --reset'";

}  // namespace

Fd lock_folder(const std::string& path) {
  make_folders(path, 0700);
  Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || TEMP_FAILURE_RETRY(flock(folder.get(), LOCK_EX)) != 0) throw system_error(cat("cannot lock ", path));
  return folder;
}

KeptFolder::KeptFolder(const std::string& path, std::string scratch, Identity user)
    : scratch_(std::move(scratch)), user_(std::move(user)) {
  make_folders(path, 0700);
  make_folders(scratch_, 0700);
  // A sandbox can change the folder's mode, but cannot replace it.
  chmod(path.c_str(), 0700);
  hand_over(path, user_);
  folder_ = Fd(open(path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder_) throw system_error(cat("cannot open ", path));
}

Fd KeptFolder::parent(const std::string& entry) const {
  const std::string name = contains(entry, '/') ? entry.substr(0, entry.find('/')) : ".";
  return Fd(openat(folder_.get(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

bool KeptFolder::has(const std::string& entry) const {
  return best_effort::file_info(parent(entry).get(), base_name(entry)).has_value();
}

std::optional<std::string> KeptFolder::read(const std::string& name, std::size_t limit) const {
  const Fd file(openat(folder_.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  const auto info = file ? best_effort::file_info(file.get(), "") : std::nullopt;
  if (!info || !info->is_regular() || info->size > limit) return std::nullopt;
  return best_effort::read_file(proc_path(file.get()), limit);
}

void KeptFolder::write(const std::string& name, std::string_view content) const {
  replace(name, [&](const std::string& path) { write_file(path, content, 0600); });
}

void KeptFolder::replace(const std::string& entry, const std::function<void(const std::string& path)>& build) const {
  if (!parent(entry))
    replace(entry.substr(0, entry.find('/')), [](const std::string& path) { make_folders(path, 0700); });
  const ScopeExit tidy([&] { empty_cache(scratch_); });
  const std::string built = child_of(scratch_, random_hex(8));
  build(built);
  hand_over(built, user_);
  const Fd folder = parent(entry);
  const auto move_in = [&](unsigned flags) {
    return renameat2(AT_FDCWD, built.c_str(), folder.get(), base_name(entry).c_str(), flags) == 0;
  };
  if (!move_in(0) && !move_in(RENAME_EXCHANGE))
    throw system_error(cat("cannot replace the agent's ", entry), reset_remedy);
}

void KeptFolder::remove(const std::string& entry) const {
  if (!has(entry)) return;
  if (renameat(parent(entry).get(), base_name(entry).c_str(), AT_FDCWD, child_of(scratch_, random_hex(8)).c_str()) != 0)
    throw system_error(cat("cannot remove the agent's ", entry), reset_remedy);
  empty_cache(scratch_);
}

}  // namespace keepup::agents
