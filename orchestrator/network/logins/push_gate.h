// Puts each ref of a push to the gate, before any of the push leaves.
#pragma once

#include "gate/gate.h"
#include "network/http/request_body.h"
#include "plan/plan.h"

namespace keepup {

struct PushRequest {
  Endpoint endpoint;
  std::string repository;
  RequestBody& body;
  bool is_gzipped = false;  // as JGit sends a small one
};

// Gives the decisions that allow it. If one ref is refused, it throws the Refusal that makes git print why, for them
// all. Throws an Error for a body that is not a push.
std::vector<Decision> decide_push(const PushRequest& request, Gate& gate, const SandboxPlan& plan,
                                  const Caller& caller);

}  // namespace keepup
