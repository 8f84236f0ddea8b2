#include "workspace/stage/left_behind.h"

#include "base/path.h"
#include "tree/tree_writer.h"
#include "workspace/history/git_keys.h"
#include "workspace/history/keeping_rules.h"

namespace keepup {
namespace {

Strings warnings_about_git(const FileChanges& changes, const std::string& git) {
  Strings notes;
  const auto warn_if = [&](const char* folder, std::string_view part, const char* what) {
    const auto is_new = [&](const auto& entry) {
      return has_text(entry.first, part) && entry.second.after.size > entry.second.before.size;
    };
    if (std::ranges::any_of(beneath(changes, child_of(git, folder)), is_new))
      notes.push_back(cat("warning: 'keepup apply' will bring ", what));
  };
  warn_if("modules", "/objects/", "a submodule's files, but not the commits that were made in it");
  warn_if("reftable", "", "the files but no commits, since the refs are in a reftable");
  warn_if("worktrees", "/gitdir", "a new worktree as plain files, and its commits only if they are on a branch");
  warn_if("logs", "/refs/stash", "only the newest stash, as a branch");
  return notes;
}

}  // namespace

Strings drop_what_stays_behind(ProjectHistory& history, const Step& step, FileChanges& changes) {
  Strings notes = warnings_about_git(changes, step.rules.main_git());
  HiddenFiles hidden(history.workspace());
  hidden.add(step.rules);
  // A folder that has gone is asked about by a name in it.
  const auto probe = [](const auto& entry) {
    return entry.second.before.is_folder() ? child_of(entry.first, "any") : entry.first;
  };
  Strings keys;
  // A stage with no copy of its own has come from another machine, and its ignored folders have stayed there.
  if (step.tree != workspace_tree) std::ranges::transform(changes, std::back_inserter(keys), probe);
  const std::set<std::string> ignored = in_ignored_folders(keys, -1, history, step.tree);
  const bool has_repository = !step.rules.git_folder.empty();
  std::set<std::string> made;
  Strings tops;
  std::erase_if(changes, [&](const auto& entry) {
    const auto& [key, change] = entry;
    if (const GitKey git(key, step.rules.main_git());
        has_repository && (git.folder == step.rules.git_folder || git.folder == "./.git"))
      return !git.name.starts_with("objects/") || !change.after.is_regular();
    // A folder of that name would stop the landing halfway.
    if (has_text(cat(key, '/'), cat('/', partial_file_name, '/'))) return true;
    const bool is_hidden = hidden.covers(key);
    if (!is_hidden && !ignored.contains(probe(entry))) return false;
    const bool is_in_ignored = history.baseline(step.tree).index.at(parent_of(key)).keeping == Keeping::in_large_folder;
    if (!change.before.exists() && made.insert(key).second && !made.contains(parent_of(key)) &&
        (is_hidden || (change.after.is_folder() && !is_in_ignored)))
      tops.push_back(shown_path(key));
    return true;
  });
  if (!tops.empty()) notes.push_back(cat("made but not staged, being ignored or hidden: ", some_of(tops)));
  return notes;
}

}  // namespace keepup
