// Makes sure that the engine has the image which a plan needs.
#pragma once

#include "engine/engine.h"
#include "plan/plan.h"

namespace keepup {

// The plan's image, imported, pulled or built first if the engine lacks it.
Image obtain_image(const Engine& engine, const SandboxPlan& plan, const Caller& caller, const Progress& progress);

// The id of one that is `base` with a tar archive's files on top, made first if the engine lacks it. `labels` are for
// the container that this takes.
std::string image_with_files(const Engine& engine, const Image& base, const std::string& tar,
                             const std::map<std::string, std::string>& labels);

}  // namespace keepup
