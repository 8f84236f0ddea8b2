// Logs what a command has changed in protected paths, and words it for the user.
#pragma once

#include "gate/run_log.h"
#include "workspace/change_set.h"

namespace keepup {

// Gives the lines to show.
Strings report_changes(const ChangeSet& changes, const std::string& workspace, const RunLog& log);

}  // namespace keepup
