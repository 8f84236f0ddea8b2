// Names a set-up by all that its result depends on, so that it runs once for each content of those.
#pragma once

#include "plan/plan.h"

namespace keepup {

struct SetupKey {
  std::string digest;
  Strings unmatched_inputs;
};

// Reads the inputs, and throws for one that cannot be read. It leaves a mark in the project's cache, if there is one.
SetupKey setup_key(const SandboxPlan& plan, const std::string& image_id);

}  // namespace keepup
