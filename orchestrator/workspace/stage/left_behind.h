// Takes out of a staged step what `keepup apply` never brings back.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

// Of a stage's repository only new objects stay in `changes`, and of its ignored folders and hidden files nothing.
// Gives lines that tell the user of work that is left behind.
Strings drop_what_stays_behind(ProjectHistory& history, const Step& step, FileChanges& changes);

}  // namespace keepup
