// Tells a client in the sandbox of a denial, in a way that it can understand.
#pragma once

#include "gate/gate.h"
#include "plan/plan.h"

namespace keepup {

// What was denied, by which rule, and what can be done about it.
std::string explain_refusal(Gate& gate, const Crossing& crossing, const Decision& decision, const SandboxPlan& plan);

// A client that speaks plain HTTP gets a 403 with `why` as its body. Any other connection is reset when it is closed.
void refuse_connection(int socket, const std::string& why);

}  // namespace keepup
