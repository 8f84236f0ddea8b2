#pragma once

#include "gate/gate.h"
#include "plan/plan.h"
#include "profile/configuration.h"

// The decisions that come before anything is created.
namespace keepup {

// Inspects the host and plans. It creates nothing, and does not reach the engine.
SandboxPlan plan_for(const Configuration& config);

Judgement judge_escalation(const Policy& policy, const std::string& target);

enum class Admission { admitted, pending, denied, failed };

// Each of these decides every crossing that it can, so that one round of answers is enough for the next run.
// The ceiling, trust in the workspace's files, and each widening. `asked` is set if one needed a person's answer.
Admission admit_sandbox(Gate& gate, const Configuration& config, const wire::Invocation& invocation, bool& asked);
Admission admit_trust(Gate& gate, const Configuration& config, const wire::Invocation& invocation);
Admission admit_command(Gate& gate, const Strings& argv);
// With no sandbox there is nobody to ask for, but a ceiling or a `deny` still holds.
Admission admit_bypass(Gate& gate, const Configuration& config, const Strings& argv);

// True when a run could use the workspace's files as they are, with no question. Changes nothing.
bool is_trusted(const Configuration& config, const wire::Invocation& invocation, Database& database);

}  // namespace keepup
