#include "workspace/history/kept_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/scope_exit.h"
#include "base/tree_copy.h"
#include "base/units.h"

namespace keepup {

FileState as_lent(FileState state) {
  // Git renews the times of a pack that it uses, and a link to it changes one as well.
  state.id = blob_id(cat("lent ", state.identity, ' ', state.size));
  state.keeping = Keeping::lent;
  return state;
}

std::string KeptFiles::path_of(const BlobId& id) const { return child_of(folder_, to_hex(bytes_in(id))); }

void KeptFiles::keep(TreeAccess& tree, const std::string& key, const FileState& state, Way way,
                     const std::function<std::int64_t()>& room) const {
  const std::string path = path_of(state.id);
  if (const auto kept = file_info(path); kept && (way != Way::copy || kept->identity() != state.identity)) return;
  const Fd file = tree.open_file(key);
  if (!file && !means_absent(errno)) throw system_error(cat("cannot read ", shown_path(key)));
  if (!file || FileState::of(best_effort::file_info(file.get(), "")).identity != state.identity) return;
  make_folders(folder_, 0700);
  if (way != Way::copy &&
      linkat(AT_FDCWD, proc_path(file.get()).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0)
    return;
  if (way == Way::link) return;
  if (const auto size = static_cast<std::int64_t>(state.size); size > room())
    throw Error(cat("there is no room for ", shown_path(key), " (", rough_size(size), ")"));
  const std::string partial = child_of(folder_, "partial");
  const ScopeExit tidy([&] { unlink(partial.c_str()); });
  const Fd copy(open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (copy) copy_content(file.get(), copy.get());
  if (!copy || rename(partial.c_str(), path.c_str()) != 0) throw system_error(cat("cannot keep ", shown_path(key)));
}

bool KeptFiles::is_outdated(TreeAccess& tree, const std::string& key, const FileState& state) const {
  const Fd kept(open(path_of(state.id).c_str(), O_RDONLY | O_CLOEXEC));
  const Fd file = kept ? tree.open_file(key) : Fd();
  return file && !same_file(kept.get(), file.get()) && !have_same_bytes(kept.get(), file.get());
}

void KeptFiles::pair(const BlobId& pack, const BlobId& index) const {
  if (!has(pack) || !has(index)) return;
  for (const auto& [id, name] : {std::pair{pack, cat(path_of(pack), ".pack")}, {index, index_of(pack)}}) {
    if (symlink(base_name(path_of(id)).c_str(), name.c_str()) != 0 && errno != EEXIST)
      throw system_error(cat("cannot make ", name));
  }
}

Strings KeptFiles::pack_indexes() const {
  Strings indexes;
  for (const std::string& name : list_folder(folder_)) {
    if (name.ends_with(".idx")) indexes.push_back(child_of(folder_, name));
  }
  return indexes;
}

std::int64_t KeptFiles::size() const {
  std::uint64_t total = 0;
  for (const std::string& name : list_folder(folder_)) {
    const FileInfo file = file_info(child_of(folder_, name)).value_or(FileInfo{});
    if (file.links == 1) total += file.size;
  }
  return static_cast<std::int64_t>(total);
}

void KeptFiles::remove_all_but(const BlobIds& wanted, const std::function<bool(const std::string&)>& is_needed) const {
  const Strings listed = list_folder(folder_);
  if (listed.empty()) return;
  std::set<std::string> names;
  for (const std::string& id : wanted) names.insert(to_hex(id));
  for (const std::string& index : pack_indexes()) {
    const std::string pack = base_name(index.substr(0, index.rfind('.')));
    if (names.contains(pack) || is_needed(index))
      names.insert({pack, cat(pack, ".pack"), base_name(index), read_link(index).value_or("")});
  }
  for (const std::string& name : listed) {
    if (!names.contains(name)) remove_tree(child_of(folder_, name));
  }
}

}  // namespace keepup
