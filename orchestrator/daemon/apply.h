// Carries out `keepup apply`. No mount has guarded a stage, so this is where its writes meet the gate: each protected
// path, and each that a rule restricts, is a crossing under the profile and policy that the stage was made with.
#pragma once

#include "daemon/run_context.h"

namespace keepup {

class StageApplication;

// While an answer is still to come, nothing is changed. What is denied stays in the stage, and the rest lands.
wire::HistoryReport apply_stage(const wire::HistoryRequest& request, RunContext& run, ProjectHistory& history);

// Puts each of a stage's paths that needs a decision to the gate, and gives the keys that are refused.
std::set<std::string> decide_paths(const StageApplication& application, const SandboxPlan& plan,
                                   const std::set<std::string>& guarded, Gate& gate);

}  // namespace keepup
