// Saves the state of a workspace before a command may change it, and says what of it could not be saved.
#pragma once

#include "plan/plan.h"
#include "workspace/history/update.h"

namespace keepup {

constexpr const char* saving_remedy =
    "make room with 'keepup clean', raise history.max_size in config.yaml, or have git ignore the large folders";

// Throws for a workspace that holds the history itself, as the home folder does. Only full-access starts in one.
void require_recordable(const SandboxPlan& plan, const Caller& caller);
SaveRules save_rules_for(const SandboxPlan& plan, const HistoryLimits& limits);
// True when a sandbox can change its workspace, or its copy, without the broker.
bool can_write_workspace(const SandboxPlan& plan);

// Brings the workspace's baseline up to date for a command, as `update_baseline` does.
Strings save_workspace(ProjectHistory& history, const UpdateOptions& options);

// Call it after `save_workspace`. Says why some files could not be saved, with the largest; empty when all were.
std::string find_shortfall(ProjectHistory& history, const SandboxPlan& plan);
// A line, given once, for the files that the history leaves out because they are large.
Strings take_notes_on_large_files(ProjectHistory& history);

// A line, given once in a project for each, for those of the .env files below its root that a sandbox can read.
Strings notes_on_dotenv_files(const Strings& paths, const SandboxPlan& plan, const Caller& caller);

}  // namespace keepup
