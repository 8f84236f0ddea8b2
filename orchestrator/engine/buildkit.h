// Builds a Dockerfile that needs BuildKit, by running Docker's own client. Without that client, the Engine API offers
// only the classic builder.
#pragma once

#include "engine/engine.h"

namespace keepup {

// The first thing in a Dockerfile that only BuildKit understands, such as "RUN --mount"; empty if there is none.
std::string buildkit_feature(std::string_view dockerfile);

// Builds with the `docker` on the environment's PATH. False if there is none, or it lacks BuildKit.
bool build_with_client(const Engine& engine, const std::string& reference, const BuildRequest& build,
                       Environment environment, const Progress& progress);

}  // namespace keepup
