// Attaches to a container's stdin and stdout through the Docker Engine API.
#pragma once

#include "engine/http.h"

namespace keepup {

// `request` is the attach call. Throws, with the cause alone, when the engine does not take it.
FarStreams attach_streams(const HttpRequest& request);

}  // namespace keepup
