// Keeps a history within its limits. A stage that has not been applied is never removed here.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

// Removes the steps that are older than `keep`. Their content goes at the next sweep.
void expire_steps(ProjectHistory& history, const HistoryLimits& limits);
// Removes the stages that have nothing to apply, once their sandboxes have ended.
void remove_spent_stages(ProjectHistory& history);
// Removes the oldest steps, but never the newest run's, until `bytes` more would fit in `max_size`. Gives how many of
// them were listed ones.
std::int64_t make_room(ProjectHistory& history, std::int64_t bytes);
// Removes the content that no step or tree refers to.
void sweep_contents(ProjectHistory& history);

}  // namespace keepup
