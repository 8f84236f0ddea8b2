// Makes sure that the engine has the image which a plan needs.
#pragma once

#include "engine/engine.h"
#include "plan/plan.h"

namespace keepup {

// The plan's image, imported, pulled or built first if the engine lacks it.
Image obtain_image(const Engine& engine, const SandboxPlan& plan, const Caller& caller, const Progress& progress);

}  // namespace keepup
