// Shows what steps have changed.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

// What the steps, given newest first, did together.
struct JoinedSteps {
  FileChanges changes;
  std::vector<wire::RefChange> refs;
};
JoinedSteps join_steps(ProjectHistory& history, const std::vector<Step>& steps);

// Carries out `keepup diff`. A patch, if one is asked for, is written to `patch_file`.
wire::HistoryReport diff_steps(ProjectHistory& history, const wire::HistoryRequest& request, int patch_file);

}  // namespace keepup
