#include "workspace/history/git_state.h"

#include "workspace/history/git_keys.h"
#include "workspace/history/merge.h"

namespace keepup {

bool is_index_refresh(ProjectHistory& history, const std::string& key, const FileChange& change) {
  Contents& contents = history.contents();
  return GitKey(key, history.rules().main_git()).is(GitFileRole::index) && change.before.mode == change.after.mode &&
         contents.can_read(change.before) && contents.can_read(change.after) &&
         same_git_entries(contents.read(change.before), contents.read(change.after));
}

Strings unlisted_git_state(ProjectHistory& history, const FileChanges& changes) {
  const std::string main_git = history.rules().main_git();
  Strings paths;
  for (const auto& [key, change] : beneath(changes, main_git)) {
    const GitKey git(key, main_git);
    const bool is_ref = git.name == "HEAD" || git.name == "packed-refs" || git.name.starts_with("refs/");
    const bool matters = git.is(GitFileRole::index)
                             ? !is_index_refresh(history, key, change)
                             : git.is(GitFileRole::transient) || (git.is(GitFileRole::state) && !is_ref);
    if (matters && (change.before.has_content() || change.after.has_content())) paths.push_back(shown_path(key));
  }
  return paths;
}

}  // namespace keepup
