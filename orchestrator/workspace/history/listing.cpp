#include "workspace/history/listing.h"

#include <utility>

#include "base/path.h"
#include "rules/protected_names.h"
#include "workspace/history/git_keys.h"

namespace keepup {
namespace {

bool is_added_or_deleted(const FileChange& change) { return !change.before.exists() || !change.after.exists(); }

wire::ListedChange listed_change(const std::string& key, const FileChange& change) {
  using wire::ChangeKind;
  return {shown_path(key),
          !change.before.exists() ? ChangeKind::added
          : change.after.exists() ? ChangeKind::modified
                                  : ChangeKind::deleted,
          change.is_protected || !protected_part(key).empty(), is_restorable(change), change.is_outside};
}

}  // namespace

bool is_restorable(const FileChange& change) {
  if (change.before.exists()) return change.before.is_kept();
  // A sandbox knows what it wrote, so undo may save a file that is hidden only from later runs.
  return change.after.is_kept() || (change.after.keeping == Keeping::hidden && !change.is_outside);
}

std::vector<wire::ListedChange> list_changes(const FileChanges& changes, const std::string& main_git) {
  std::map<std::string, wire::ListedChange> listed;
  for (const auto& [key, change] : changes) {
    const GitKey git(key, main_git);
    const bool is_only_folder =
        (change.before.is_folder() || !change.before.exists()) && (change.after.is_folder() || !change.after.exists());
    if (!git.is_inside()) {
      if (!git.folder.empty() || !is_only_folder || !is_added_or_deleted(change) || beneath(changes, key).empty())
        listed[key] = listed_change(key, change);
    } else if (const auto whole = changes.find(git.folder);
               whole != changes.end() && is_added_or_deleted(whole->second)) {
      listed[git.folder].is_restorable &= is_restorable(change);
    } else if (git.is(GitFileRole::setting) && !is_only_folder) {
      (listed[key] = listed_change(key, change)).is_protected = true;
    } else if (git.folder != main_git) {
      // A nested repository's everyday work is one line.
      const wire::ListedChange first{shown_path(git.folder), wire::ChangeKind::modified, change.is_protected, true,
                                     true};
      wire::ListedChange& line = listed.try_emplace(git.folder, first).first->second;
      line.is_restorable &= is_restorable(change);
      line.is_outside &= change.is_outside;
    }
  }
  std::vector<wire::ListedChange> list;
  list.reserve(listed.size());
  for (auto& entry : listed) list.push_back(std::move(entry.second));
  return list;
}

void add_later(FileChanges& changes, const FileChanges& later) {
  for (const auto& [key, change] : later) {
    const auto [entry, is_new] = changes.try_emplace(key, change);
    if (is_new) continue;
    FileChange& both = entry->second;
    both = {both.before, change.after, both.is_outside && change.is_outside, both.is_protected || change.is_protected};
    if (both.before.same_state(both.after)) changes.erase(entry);
  }
}

void add_later(std::vector<wire::RefChange>& refs, const std::vector<wire::RefChange>& later) {
  std::map<std::string, wire::RefChange> by_name;
  for (const auto* list : {&std::as_const(refs), &later}) {
    for (const wire::RefChange& ref : *list) by_name.try_emplace(ref.name, ref).first->second.after = ref.after;
  }
  refs.clear();
  for (auto& entry : by_name) {
    if (entry.second.before != entry.second.after) refs.push_back(std::move(entry.second));
  }
}

void PathFilter::apply_to(FileChanges& changes) const {
  if (empty()) return;
  std::erase_if(changes, [&](const auto& entry) {
    const std::string path = path_for(entry.first, workspace_);
    return !path_matches_any(paths_, path);
  });
}

}  // namespace keepup
