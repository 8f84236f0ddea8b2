// Serves `keepup history`, `diff`, `undo`, `checkpoint`, `apply`, `discard` and `clean`.
#pragma once

#include "daemon/run_context.h"

namespace keepup {

// Sends the client a wire::Reported, or throws.
void serve_history(const wire::HistoryRequest& request, RunContext& run, Histories& histories);

}  // namespace keepup
