// Takes steps back.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

// Carries out `keepup undo`, whose step gets `run` as its run. A conflict is in the report, with status 1.
wire::HistoryReport undo_steps(ProjectHistory& history, const wire::HistoryRequest& request, const std::string& run);

}  // namespace keepup
