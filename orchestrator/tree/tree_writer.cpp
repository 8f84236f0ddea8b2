#include "tree/tree_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scope_exit.h"

namespace keepup {
namespace {

class PathWriter {
 public:
  PathWriter(TreeAccess& tree, const std::string& key, FileChange& change)
      : tree_(tree), key_(key), name_(base_name(tree.path_of(key))), before_(change.before), after_(change.after) {
    folder_ = tree.roots().contains(key)
                  ? Fd(open(parent_of(tree.path_of(key)).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC))
                  : tree.open_folder(parent_of(key), S_IWUSR | S_IXUSR);
    require(static_cast<bool>(folder_));
  }

  void remove() {
    require_unchanged();
    require(unlinkat(folder_.get(), name_.c_str(), before_.is_folder() ? AT_REMOVEDIR : 0) == 0);
  }

  void put_folder() {
    if (!before_.is_folder()) {
      require(mkdirat(folder_.get(), name_.c_str(), (after_.mode & ACCESSPERMS) | S_IRWXU) == 0);
      set_owner(name_.c_str());
    }
    after_.identity = tree_.state_of(folder_, key_).identity;
    tree_.set_folder_mode(key_, after_);
  }

  void put_file(const ContentSource& source) {
    const auto remove_partial = [&] { unlinkat(folder_.get(), partial_file_name, 0); };
    remove_partial();
    const ScopeExit tidy(remove_partial);
    make_partial(source);
    if (before_.exists() && !before_.is_folder()) {
      require_unchanged();
    } else if (tree_.state_of(folder_, key_).exists()) {
      throw changed_meanwhile();
    }
    require(renameat(folder_.get(), partial_file_name, folder_.get(), name_.c_str()) == 0);
    const FileState made = tree_.state_of(folder_, key_);
    std::tie(after_.identity, after_.changed_ns, after_.modified_ns, after_.has_other_names) =
        std::tie(made.identity, made.changed_ns, made.modified_ns, made.has_other_names);
  }

 private:
  void require(bool succeeded) const {
    if (!succeeded) throw system_error(cat("cannot write ", shown_path(key_)));
  }

  Error changed_meanwhile() const { return Error(cat(shown_path(key_), " was changed just now by something else")); }

  // Replacing one name of a file changes the change time of the others.
  void require_unchanged() const {
    FileState now = tree_.state_of(folder_, key_);
    if (before_.has_other_names || before_.keeping == Keeping::lent) now.changed_ns = before_.changed_ns;
    if (!now.same_stamp(before_)) throw changed_meanwhile();
  }

  // Root gives a file back to its owner. Anyone else can at most give it its group, which may fail harmlessly.
  void set_owner(const char* name) const {
    const bool is_root = geteuid() == 0;
    const uid_t owner = is_root ? after_.owner : static_cast<uid_t>(-1);
    require(fchownat(folder_.get(), name, owner, after_.group, AT_SYMLINK_NOFOLLOW) == 0 || !is_root);
  }

  void make_partial(const ContentSource& source) const {
    const int folder = folder_.get();
    if (!after_.is_regular()) {
      require(after_.is_symlink() ? symlinkat(source.link_target(key_, after_).c_str(), folder, partial_file_name) == 0
                                  : mknodat(folder, partial_file_name, after_.mode, 0) == 0);
      return set_owner(partial_file_name);
    }
    const std::string existing = source.linkable(after_);
    if (!existing.empty() && linkat(AT_FDCWD, existing.c_str(), folder, partial_file_name, 0) == 0) return;
    const Fd file(openat(folder, partial_file_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    require(static_cast<bool>(file));
    source.fill(key_, after_, file.get());
    set_owner(partial_file_name);
    // Where the owner could not be given back, a setuid bit would lend this user's rights instead.
    const bool is_owners = geteuid() == 0 || geteuid() == after_.owner;
    require(fchmod(file.get(), after_.mode & (is_owners ? ALLPERMS : ACCESSPERMS)) == 0);
  }

  TreeAccess& tree_;
  const std::string& key_;
  const std::string name_;
  const FileState& before_;
  FileState& after_;
  Fd folder_;
};

}  // namespace

void write_changes(TreeAccess& tree, FileChanges& changes, const ContentSource& source) {
  for (auto& [key, change] : backwards(changes)) {
    if (change.before.exists() && (!change.after.exists() || change.before.is_folder() != change.after.is_folder()))
      PathWriter(tree, key, change).remove();
  }
  for (auto& [key, change] : changes) {
    if (!change.after.exists()) continue;
    PathWriter writer(tree, key, change);
    change.after.is_folder() ? writer.put_folder() : writer.put_file(source);
  }
}

}  // namespace keepup
