// Packs the folder that an image is built from.
#pragma once

#include "engine/engine.h"
#include "profile/profile.h"

namespace keepup {

// The context, or else the Dockerfile's folder, as a tar archive, without what .dockerignore names. Hidden paths are
// left out too, or the image would carry them into the sandbox.
BuildRequest build_request(const Profile& profile, const Strings& hidden_paths);

}  // namespace keepup
