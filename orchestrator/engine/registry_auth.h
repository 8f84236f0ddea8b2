// Finds the user's credentials for an image registry, as Docker's own client would.
#pragma once

#include "base/environment.h"

namespace keepup {

// The registry host in an image reference; "docker.io" when it names none.
std::string registry_of(const std::string& reference);
// The X-Registry-Auth value for pulling `reference`, from config.json or a credential helper; empty if there is none.
std::string registry_auth(const std::string& reference, const Environment& environment);
// The X-Registry-Config value for a build: the credentials of every registry that config.json names.
std::string build_auth(const Environment& environment);

}  // namespace keepup
