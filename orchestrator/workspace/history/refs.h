// Works out from a step's changes which of the repository's refs have moved. Refs in a reftable are not read.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

// Fills in the step's `refs` and `head`. `tree` gives the files that the step has not changed.
void find_ref_changes(Step& step, const FileChanges& changes, ProjectHistory& history, TreeAccess& tree);

}  // namespace keepup
