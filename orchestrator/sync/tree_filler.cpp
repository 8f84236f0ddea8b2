#include "sync/tree_filler.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"

namespace keepup::sync {

int TreeFiller::parent(const std::string& key) {
  const std::string above = parent_of(key);
  if (above == open_key_) return open_folder_.get();
  Fd folder = tree_.open_folder(above, S_IRWXU);
  if (!folder && above != "." && (means_absent(errno) || errno == ELOOP)) {
    put_folder({.key = above, .mode = S_IFDIR | 0755});
    folder = tree_.open_folder(above, S_IRWXU);
  }
  if (!folder) throw system_error(cat("cannot write ", shown_path(key)));
  open_key_ = above;
  return (open_folder_ = std::move(folder)).get();
}

void TreeFiller::remove(const std::string& key) {
  const Fd folder = tree_.open_folder(parent_of(key), S_IRWXU);
  const std::string name = base_name(key);
  if (!folder || unlinkat(folder.get(), name.c_str(), 0) == 0 || errno == ENOENT) return;
  if (errno != EISDIR) throw system_error(cat("cannot remove ", shown_path(key)));
  if (const Fd inner = tree_.open_folder(key, S_IRWXU)) {
    for (const std::string& child : list_folder(proc_path(inner.get()))) remove(child_of(key, child));
  }
  open_key_.clear();
  if (unlinkat(folder.get(), name.c_str(), AT_REMOVEDIR) != 0)
    throw system_error(cat("cannot remove ", shown_path(key)));
}

void TreeFiller::create(const std::string& key, const std::function<bool(int, const char*)>& make) {
  const std::string name = base_name(key);
  bool is_made = make(parent(key), name.c_str());
  if (!is_made && errno == EEXIST) {
    remove(key);
    is_made = make(parent(key), name.c_str());
  }
  if (!is_made ||
      (owner_ && fchownat(parent(key), name.c_str(), owner_->first, owner_->second, AT_SYMLINK_NOFOLLOW) != 0))
    throw system_error(cat("cannot write ", shown_path(key)));
}

void TreeFiller::put_folder(const Entry& entry) {
  if (!tree_.open_folder(entry.key, 0))
    create(entry.key, [](int folder, const char* name) { return mkdirat(folder, name, S_IRWXU) == 0; });
  FileState state = tree_.state_of(entry.key);
  state.mode = carried_mode(entry.mode);
  tree_.set_folder_mode(entry.key, state);
}

void TreeFiller::put_symlink(const std::string& key, const std::string& target) {
  create(key, [&](int folder, const char* name) { return symlinkat(target.c_str(), folder, name) == 0; });
}

// The time is the original's, so that a build in the copy has no more to do than one in the workspace.
void TreeFiller::put_file(const Entry& entry, const std::function<void(int)>& fill) {
  constexpr std::int64_t second = 1'000'000'000;
  Fd file;
  create(entry.key, [&](int folder, const char* name) {
    return static_cast<bool>(file = Fd(openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
  });
  fill(file.get());
  const std::int64_t time = std::max<std::int64_t>(entry.modified_ns, 0);
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {time / second, time % second}}};
  if (fchmod(file.get(), entry.mode & ACCESSPERMS) != 0 || futimens(file.get(), times.data()) != 0)
    throw system_error(cat("cannot write ", shown_path(entry.key)));
}

}  // namespace keepup::sync
