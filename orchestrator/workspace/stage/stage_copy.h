// A staged sandbox works on a copy of the workspace. What it changes there goes into the history as steps, so the copy
// is free again as soon as the sandbox has ended. Copies are kept, and the next sandbox has one brought up to date.
#pragma once

#include "workspace/history/saver.h"

namespace keepup {

// Holds one copy for one sandbox.
class StageCopy {
 public:
  // Takes a free copy, or makes one, and makes it equal to the workspace's baseline, but for what `rules` hide. Needs a
  // turn.
  StageCopy(ProjectHistory& history, const SaveRules& rules, const SaveProgress& progress);

  std::int64_t tree() const { return tree_; }
  // A real path.
  const std::string& folder() const { return folder_; }

 private:
  std::int64_t tree_ = workspace_tree;
  std::string folder_;
  Fd lock_;
};

// These need a turn. The first does ahead of time what would otherwise delay the next staged run.
void check_idle_copies(ProjectHistory& history);
void remove_idle_copies(ProjectHistory& history);

}  // namespace keepup
