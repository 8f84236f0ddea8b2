// Translates a plan into the settings of a Docker or Podman container.
#pragma once

#include "backend/runtime_folder.h"
#include "engine/engine.h"

namespace keepup {

// The container's SecurityOpt. `of_engine` is what the engine lists of its own, as in "name=selinux".
Strings security_options(const Strings& of_engine, const RuntimeFolder& runtime, const EngineTraits& engine);

// The body of the engine's create call. No variable of the command's is in it: those travel over the link.
std::string container_settings(const SandboxPlan& plan, const Image& image, const RuntimeFolder& runtime,
                               const EngineTraits& engine, const Strings& security,
                               const std::map<std::string, std::string>& labels);

}  // namespace keepup
