// Makes a container on a Docker or Podman engine that cannot see this machine's files.
#pragma once

#include "backend/backend.h"

namespace keepup {

std::unique_ptr<Instance> remote_docker_instance(const Engine& engine, const std::string& name, const Owner& owner);

}  // namespace keepup
