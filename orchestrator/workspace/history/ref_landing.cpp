#include "workspace/history/ref_landing.h"

#include "base/path.h"
#include "workspace/history/git_keys.h"

namespace keepup {

bool is_ref_blocked(Landing& landing, RefReader& refs, const std::string& key) {
  const GitKey git(key, landing.main_git());
  const std::string top = child_of(git.inner_folder(), "refs");
  for (std::string above = parent_of(key); is_beneath(above, top); above = parent_of(above)) {
    if (!refs.value_of(above).empty()) return true;
  }
  return !beneath(refs.packed_in(git.inner_folder()), git.inner_name()).empty();
}

void set_refs(Landing& landing, const std::map<std::string, std::string>& values) {
  RefReader refs = landing.planned_refs();
  std::map<std::string, std::set<std::string>> unpacked;  // by git folder
  for (const auto& [key, value] : values) {
    if (!value.empty()) continue;
    const GitKey git(key, landing.main_git());
    if (refs.packed_in(git.inner_folder()).contains(git.inner_name()))
      unpacked[git.inner_folder()].insert(git.inner_name());
    if (!refs.text_of(key).empty()) landing.put(key, {});
  }
  for (const auto& [folder, names] : unpacked) {
    const std::string key = child_of(folder, "packed-refs");
    landing.put_text(key, without_packed_refs(refs.text_of(key), names), 0644);
  }

  RefReader left = landing.planned_refs();
  for (const auto& [key, value] : values) {
    if (left.value_of(key) == value) continue;
    if (is_ref_blocked(landing, left, key)) {
      landing.add_conflict(key, "a ref with a longer or shorter name is in its way");
    } else {
      landing.put_text(key, cat(value.starts_with("refs/") ? "ref: " : "", value, '\n'), 0644);
    }
  }
}

void add_with_refs(Landing& landing, FileChanges changes, const RefMoves& moves) {
  RefReader refs = landing.planned_refs();
  std::map<std::string, std::string> values;
  for (const auto& [key, move] : moves) {
    if (const std::string now = refs.value_of(key); now == move.before || now == move.after || landing.is_forced()) {
      values[key] = move.after;
    } else {
      landing.add_conflict(key, now.empty() ? "it has been deleted since" : "it has moved since");
    }
  }
  std::map<std::string, Strings> files;  // by git folder
  std::set<std::string> changed_since;
  for (const auto& [key, change] : changes) {
    const GitKey git(key, landing.main_git());
    if (!git.holds_refs() || (!change.before.is_regular() && !change.after.is_regular())) continue;
    files[git.inner_folder()].push_back(key);
    if (const FileState now = landing.planned_state(key);
        !now.same_state(change.before) && !now.same_state(change.after))
      changed_since.insert(git.inner_folder());
  }
  for (const std::string& folder : changed_since) {
    for (const std::string& key : files[folder]) changes.erase(key);
  }
  landing.add(changes);
  set_refs(landing, values);
}

void spare_checked_out_branches(Landing& landing, const TreeIndex& index, std::int64_t since_us) {
  std::set<std::string> deleted;
  for (const wire::RefChange& ref : landing.ref_changes()) {
    if (ref.after.empty()) deleted.insert(ref.name);
  }
  if (deleted.empty() || landing.is_forced()) return;
  RefReader refs = landing.planned_refs();
  for (const auto& [key, state] : beneath(index.states(), landing.main_git())) {
    const bool is_head = key == landing.git_key("HEAD") ||
                         (key.ends_with("/HEAD") && parent_of(parent_of(key)) == landing.git_key("worktrees"));
    if (!is_head || state.changed_ns / 1000 <= since_us || landing.changes(key)) continue;
    if (const std::string branch = refs.value_of(key); deleted.contains(branch))
      landing.add_conflict(landing.git_key(branch), "it is to be deleted, and has been checked out since");
  }
}

}  // namespace keepup
