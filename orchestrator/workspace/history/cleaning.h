// Measures and frees what keepup keeps for a project between runs.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

// Removes every step that is not staged, and every copy that no sandbox is using. With `dry_run`, only measures.
void clean_history(ProjectHistory& history, bool dry_run, wire::HistoryReport& report);
// The upkeep of one history: removes what has expired, and with its last step all the rest of one that is not used.
void tend_history(ProjectHistory& history);

}  // namespace keepup
