// Packs the folder that an image is built from.
#pragma once

#include "base/text.h"

namespace keepup {

// The Dockerfile's folder as a tar archive, without what .dockerignore names. Hidden paths are left out too, or the
// image would carry them into the sandbox.
std::string build_context(const std::string& dockerfile, const Strings& hidden_paths);

}  // namespace keepup
