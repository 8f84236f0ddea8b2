// Closes steps: says who made each change, leaves out what is no change, and makes the rest last.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

struct Attribution {
  // `all` has the step's changes, and the folders that were replaced.
  std::function<bool(const std::string& key, const FileChanges& all)> is_sandboxes;
  // For what is protected by more than its name.
  std::function<bool(const std::string& key)> is_guarded = [](const std::string& /*key*/) { return false; };
  // How the sandbox left the files that someone else has replaced since; see GitWrites.
  std::map<std::string, FileState> replaced;
};

struct ClosedStep {
  std::optional<Step> step;  // none if nothing has changed
  std::vector<wire::ListedChange> changes;
  bool has_git_changes = false;  // of the sandbox's own
  Strings notes;
  Strings unchecked;  // new folders that could not be looked into
};

// True for what makes a folder a repository in the eyes of git, or sets one up that has no `.git` in its name.
bool is_bare_repository_part(const std::string& key, const std::function<FileState(const std::string&)>& state_of);

// Call it after `update_baseline`. A step in which nothing has changed is removed.
ClosedStep close_step(ProjectHistory& history, const Step& step, const Attribution& attribution);

// Finishes what a daemon left when it was killed: its open steps, and the partial files of an undo or an apply.
void recover_steps(ProjectHistory& history);

}  // namespace keepup
