#include "tree/tree_index.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>

#include "base/error.h"
#include "base/path.h"

namespace keepup {
namespace {

// Git's objects are linked into place, and by `git clone`, but are never written.
bool may_be_written_elsewhere(const std::string& key, const FileState& state) {
  return state.has_other_names && state.is_regular() && !has_text(key, ".git/objects/");
}

}  // namespace

// One look at a tree.
class TreeIndex::Scan {
 public:
  Scan(TreeIndex& index, TreeAccess& tree) : index_(index), tree_(tree) {}

  void look_at(const std::string& key, FolderWatch::Hint hint) {
    // An event can come from a folder that has since been moved away.
    if (const FileState& parent = index_.at(parent_of(key));
        !tree_.roots().contains(key) && (!parent.is_folder() || parent.keeping == Keeping::unreadable))
      return;
    if (!tree_.path_of(key).empty()) consider(key, tree_.state_of(key), hint);
    while (!unread_folders_.empty()) {
      const std::string folder = std::move(unread_folders_.back());
      unread_folders_.pop_back();
      read_folder(folder);
    }
  }

  bool has_found_new_links() const { return has_found_new_links_; }
  States take_earlier() { return std::move(earlier_); }

 private:
  void replace(const std::string& key, const FileState& state) {
    earlier_.try_emplace(key, index_.at(key));
    index_.set(key, state);
  }

  void drop_beneath(const std::string& folder) {
    Strings keys;
    for (const auto& entry : beneath(index_.states_, folder)) keys.push_back(entry.first);
    for (const std::string& key : keys) replace(key, {});
  }

  void consider(const std::string& key, const FileState& now, FolderWatch::Hint hint) {
    const FileState old = index_.at(key);
    if (old.is_folder() && !now.is_folder()) drop_beneath(key);
    const bool differs = old.mode != now.mode || !old.same_stamp(now);
    if (now.is_folder() && (hint.is_new_folder || old.identity != now.identity || !old.is_folder() ||
                            (differs && old.keeping == Keeping::unreadable)))
      unread_folders_.push_back(key);
    if (!differs && !(now.is_regular() && old.is_hashed() && (hint.was_written || old.is_racy))) return;
    has_found_new_links_ |= !old.has_other_names && may_be_written_elsewhere(key, now);
    replace(key, now);
  }

  void read_folder(const std::string& key) {
    const Fd folder = tree_.open_folder(key);
    if (!folder && means_absent(errno)) return consider(key, {}, {});
    // Another user's closed folder, or one that lies deeper than a path can be long.
    const bool is_closed = !folder ? errno == EACCES || errno == ENAMETOOLONG
                                   : faccessat(folder.get(), ".", R_OK | X_OK, AT_EACCESS) != 0 && errno == EACCES;
    if (!folder && !is_closed) throw system_error(cat("cannot read ", shown_path(key)));
    if (FileState state = index_.at(key); is_closed != (state.keeping == Keeping::unreadable)) {
      state.keeping = is_closed ? Keeping::unreadable : Keeping::stored;
      replace(key, state);
    }
    if (is_closed) return drop_beneath(key);

    index_.watch_.add(folder, key);
    const Strings names = list_folder(proc_path(folder.get()));
    for (const std::string& gone : children_but(key, names)) consider(gone, {}, {});
    for (const std::string& name : names) {
      const std::string child = child_of(key, name);
      consider(child, tree_.state_of(folder, child), {.is_new_folder = true});
    }
    if (index_.states_.size() > most_paths)
      throw Error(cat("the workspace has more than ", most_paths, " files"), "start in a smaller folder");
  }

  Strings children_but(const std::string& folder, const Strings& names) const {
    const States& states = index_.states_;
    Strings others;
    for (auto [entry, end] = beneath(states, folder); entry != end;) {
      const std::string_view name = std::string_view(entry->first).substr(folder.size() + 1);
      if (const std::size_t slash = name.find('/'); slash != std::string_view::npos) {
        entry = beneath(states, child_of(folder, name.substr(0, slash))).end();
        continue;
      }
      if (!std::binary_search(names.begin(), names.end(), name)) others.push_back(entry->first);
      ++entry;
    }
    return others;
  }

  TreeIndex& index_;
  TreeAccess& tree_;
  States earlier_;
  Strings unread_folders_;
  bool has_found_new_links_ = false;
};

TreeIndex::TreeIndex(States states) : states_(std::move(states)) {
  for (const auto& [key, state] : states_) {
    if (state.is_hashed() && may_be_written_elsewhere(key, state)) linked_.insert(key);
    if (state.is_symlink()) symlinks_.insert(key);
  }
}

TreeIndex::States TreeIndex::refresh(TreeAccess& tree, Links links) {
  Scan scan(*this, tree);
  const FolderWatch::Hints hints = watch_.take_hints();
  const bool is_trusted = !std::exchange(is_distrusted_, false) && !watch_.may_miss_changes() &&
                          (links == Links::none_made || hints.empty());
  const auto read_everything = [&] {
    watch_.start_afresh();
    for (const auto& root : tree.roots()) scan.look_at(root.first, {.is_new_folder = true});
  };
  if (!is_trusted) read_everything();
  for (const auto& root : tree.roots()) scan.look_at(root.first, {});
  for (const auto& [key, hint] : hints) {
    if (is_trusted || hint.was_written) scan.look_at(key, {hint.was_written, is_trusted && hint.is_new_folder});
  }
  if (!is_trusted) return scan.take_earlier();
  for (const std::string& key : Strings(linked_.begin(), linked_.end())) scan.look_at(key, {});
  if (scan.has_found_new_links()) read_everything();
  return scan.take_earlier();
}

const FileState& TreeIndex::at(const std::string& key) const {
  static const FileState absent;
  const auto found = states_.find(key);
  return found == states_.end() ? absent : found->second;
}

std::uint64_t TreeIndex::next_version() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

void TreeIndex::set(const std::string& key, const FileState& state) {
  version_ = next_version();
  const auto entry = states_.try_emplace(key).first;
  if (entry->second.is_symlink()) symlinks_.erase(key);
  if (state.is_symlink()) symlinks_.insert(key);
  const auto growth = static_cast<std::int64_t>(state.size - std::exchange(entry->second, state).size);
  for (std::string above = key; folder_sizes_ && growth != 0 && above.size() > 1;)
    (*folder_sizes_)[above = parent_of(above)] += growth;
  if (state.is_hashed() && may_be_written_elsewhere(key, state)) {
    linked_.insert(key);
  } else {
    linked_.erase(key);
  }
  if (state.exists()) return;
  if (folder_sizes_) folder_sizes_->erase(key);
  states_.erase(entry);
}

std::int64_t TreeIndex::size_beneath(const std::string& folder) {
  if (!folder_sizes_) {
    std::unordered_map<std::string, std::int64_t> own_sizes;
    for (const auto& [key, state] : states_) own_sizes[parent_of(key)] += static_cast<std::int64_t>(state.size);
    folder_sizes_.emplace();
    for (const auto& [key, size] : own_sizes) {
      for (std::string above = key; (*folder_sizes_)[above] += size, above.size() > 1;) above = parent_of(above);
    }
  }
  const auto found = folder_sizes_->find(folder);
  return found == folder_sizes_->end() ? 0 : found->second;
}

}  // namespace keepup
