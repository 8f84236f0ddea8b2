#pragma once

#include "engine/engine.h"
#include "plan/plan.h"

namespace keepup {

struct Image {
  std::string id;
  Environment variables;
  Strings volumes;
};

// The plan's image, imported, pulled or built first if the engine lacks it.
Image obtain_image(const Engine& engine, const SandboxPlan& plan, const Site& site, const Progress& progress);

}  // namespace keepup
