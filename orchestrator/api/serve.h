// Runs `keepup serve`: listens on a socket, and hands each request of the HTTP API to its route.
#pragma once

#include "wire/serve_settings.h"

namespace keepup::api {

// Serves the HTTP API until a signal ends it, then takes down the sandboxes that it made.
void serve_api(const wire::ServeSettings& settings);

}  // namespace keepup::api
