#include "workspace/history/pruned_objects.h"

#include "base/path.h"
#include "workspace/history/git_keys.h"
#include "workspace/history/merge.h"
#include "workspace/history/scratch_objects.h"

namespace keepup {
namespace {

// One to a line.
std::string newly_named_objects(Landing& landing, ProjectHistory& history) {
  Strings names;
  for (const wire::RefChange& ref : landing.ref_changes()) names.push_back(ref.after);
  if (landing.changes(landing.git_key("logs/refs/stash"))) {
    for (const std::string& line : split(landing.planned_refs().text_of(landing.git_key("logs/refs/stash")), '\n')) {
      if (const Strings words = split(line, ' '); words.size() > 1) names.push_back(words[1]);
    }
  }
  const std::string& own = history.rules().own_git_folder;
  const std::string index = own.empty() ? landing.git_key("index") : child_of(own, "index");
  if (landing.changes(index))
    append_all(names, blobs_in_git_index(history.contents().read(landing.planned_state(index))));
  std::string lines;
  for (const std::string& name : names) lines += is_hex_name(name) ? cat(name, '\n') : "";
  return lines;
}

}  // namespace

void add_pruned_objects(Landing& landing, ProjectHistory& history, const std::vector<Step>& later) {
  const std::string main_git = history.rules().main_git();
  std::map<std::string, FileChanges> pruned;  // by git folder, of those whose refs or index the plan changes
  for (const auto& [key, change] : landing.plan()) {
    if (const GitKey git(key, main_git);
        landing.changes(key) && (git.is(GitFileRole::state) || git.is(GitFileRole::index)))
      pruned.try_emplace(git.folder);
  }
  if (pruned.empty()) return;
  for (const Step& step : later) {
    for (const auto& [key, change] : step.is_staged() ? FileChanges() : history.steps().changes_of(step)) {
      if (const GitKey git(key, main_git); git.is(GitFileRole::object) && pruned.contains(git.folder) &&
                                           change.before.is_regular() && !change.after.exists())
        pruned[git.folder].emplace(key, FileChange{change.after, change.before});
    }
  }
  const auto bring_back = [&](FileChanges objects) {
    std::erase_if(objects, [&](const auto& entry) { return !history.contents().can_read(entry.second.after); });
    landing.add(objects);
  };
  for (const auto& [folder, objects] : pruned) {
    if (folder != main_git) bring_back(objects);
  }
  const FileChanges& own = pruned[main_git];
  if (own.empty()) return;
  const GitLayout layout = git_layout(history.workspace());
  // A repository that is itself coming back cannot be asked.
  if (layout.common.empty() || !exists(child_of(layout.own, "HEAD")) || !exists(child_of(layout.common, "refs")))
    return bring_back(own);

  const std::string needed = newly_named_objects(landing, history);
  const ScratchObjects scratch(history, layout, "objects-to-restore");
  const auto are_all_there = [&] {
    scratch.add(landing.plan());
    const auto result = scratch.git({"rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"}, needed);
    return result && result->status == 0;
  };
  if (are_all_there()) return;
  bring_back(own);
  if (!landing.is_forced() && !are_all_there())
    landing.add_conflict(main_git, "a commit or a staged file that would come back has been pruned since");
}

}  // namespace keepup
