#pragma once

#include "backend/image.h"
#include "backend/staging.h"

namespace keepup {

// The container's SecurityOpt. `of_engine` is what the engine lists of its own, as in "name=selinux".
Strings security_options(const Strings& of_engine, const Staging& staging, const EngineTraits& engine);

// The body of the engine's create call. No variable of the command's is in it: those travel over the link.
Json container_settings(const SandboxPlan& plan, const Image& image, const Staging& staging, const EngineTraits& engine,
                        const Strings& security);

}  // namespace keepup
