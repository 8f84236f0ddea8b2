// Makes the decisions that come before a sandbox is created: about the system's ceiling, trust in the workspace's
// files, each widening of the sandbox, and the command line.
#pragma once

#include "gate/gate.h"
#include "profile/configuration.h"
#include "wire/client_messages.h"

namespace keepup {

// What policy says of a widening. A `deny` on a path also refuses to mount it writable, since writes in such a mount
// never meet the gate.
PolicyMatch evaluate_escalation(const Policy& policy, const Escalation& escalation);
// True when a person is asked about a widening even though policy's default would allow it, as for full-access.
bool needs_own_answer(const Escalation& escalation, const PolicyMatch& match, const Profile& profile);

enum class LaunchStatus { admitted, pending, denied, failed };

// Each `admit_` function decides every crossing that it can, so that one round of answers is enough for the next run.

// Decides the ceiling, trust and each widening, and sets `asked` if one needed a person's answer.
LaunchStatus admit_sandbox(Gate& gate, const Configuration& config, const wire::Invocation& invocation, bool& asked);
LaunchStatus admit_trust(Gate& gate, const Configuration& config, const wire::Invocation& invocation);
LaunchStatus admit_command(Gate& gate, const Strings& argv);
// The commands of the services that have no image of their own.
LaunchStatus admit_services(Gate& gate, const Profile& profile);
// For a run that bypasses the sandbox. Nobody is asked, but a ceiling or a `deny` still holds.
LaunchStatus admit_bypass(Gate& gate, const Configuration& config, const Strings& argv);

// True when a run could use the workspace's files as they are, with no question. Changes nothing.
bool is_trusted(const Configuration& config, const wire::Invocation& invocation, Database& database);

}  // namespace keepup
