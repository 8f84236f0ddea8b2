#pragma once

#include "backend/image.h"
#include "backend/staging.h"

namespace keepup {

// The body of the engine's create call. No variable of the command's is in it: those travel over the link.
Json container_settings(const SandboxPlan& plan, const Image& image, const Staging& staging,
                        const EngineTraits& engine);

}  // namespace keepup
