// Translates a plan into the settings of a Docker or Podman container.
#pragma once

#include "backend/runtime_folder.h"
#include "base/json.h"
#include "engine/engine.h"

namespace keepup {

// The container's SecurityOpt. `of_engine` is what the engine lists of its own, as in "name=selinux".
Strings security_options(const SandboxPlan& plan, const Strings& of_engine, const RuntimeFolder& runtime,
                         const EngineTraits& engine);

// The members of HostConfig that mount this machine's files.
Json bind_mounts(const SandboxPlan& plan, const RuntimeFolder& runtime, const EngineTraits& engine);

// An image that starts as root does so to hand its files to another user, and to become that user. None of these gives
// a hold on the network, which a service shares with the sandbox.
Strings image_service_capabilities();

struct ContainerParts {
  Json mounts;  // members of HostConfig
  Strings security;
  std::map<std::string, std::string> labels;
};

// The body of the engine's create call. No variable of the command's is in it: those travel over the link.
std::string container_settings(const SandboxPlan& plan, const Image& image, const ContainerParts& parts,
                               const EngineTraits& engine);

}  // namespace keepup
