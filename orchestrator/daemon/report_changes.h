// Logs what has changed in a workspace, and words the changes to protected paths for the user.
#pragma once

#include "gate/run_log.h"
#include "workspace/change_set.h"
#include "workspace/history/closing.h"

namespace keepup {

// Gives the lines to show.
Strings report_changes(const ChangeSet& changes, const std::string& workspace, const RunLog& log);
void log_step(const Step& step, const std::vector<wire::ListedChange>& changes, const RunLog& log);
HistoryEvent history_event(const char* action, const wire::HistoryReport& report, const std::string& workspace);

}  // namespace keepup
