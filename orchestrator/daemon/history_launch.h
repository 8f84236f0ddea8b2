// Does what a launch needs of its workspace's history before there is a sandbox.
#pragma once

#include <future>

#include "base/first_times.h"
#include "daemon/run_context.h"
#include "workspace/history/saver.h"

namespace keepup {

SaveProgress progress_to(Client& client);

// For a staged launch, this takes a copy of the workspace and plans again with it.
HistorySetup set_up_history(SandboxSpec& spec, Histories& histories, Client& client);

// Reads the workspace on another thread while the container starts, if this daemon has not yet. A failure is left for
// the command's own beginning to meet again.
std::future<void> read_workspace_ahead(const SandboxSpec& spec, Histories& histories, FirstTimes& searched,
                                       std::shared_ptr<Client> client);

// How the steps of this run are named, logged and reported.
StepLabel step_label(const RunContext& run);

}  // namespace keepup
