// Translates a plan into a pod. A helper container receives the guest and closes the network; the services with images
// then start as sidecars; and last come the sandbox's container, and one like it for each service that is a command.
#pragma once

#include "backend/backend.h"
#include "backend/runtime_folder.h"
#include "base/json.h"

namespace keepup {

constexpr const char* helper_container = "helper";
constexpr const char* sandbox_container = "sandbox";
// The helper waits for this file in `wire::boot_folder`, and exits with the number in it.
constexpr const char* boot_marker = "booted";

struct PodParts {
  std::string name;
  Labels labels;
  std::vector<Bind> files;  // the sandbox's, each at its guest path in the boot folder
  std::map<std::string, std::vector<Bind>> service_files;
};

std::string service_container(const Profile& profile, const std::string& service);
// Where in the boot folder a service's files are.
GuestPath service_boot_folder(const Profile& profile, const std::string& service);

bool pod_has_cache(const SandboxPlan& plan);

// With `Setup::is_unprivileged`, it meets the `restricted` standard.
Json pod_spec(const SandboxPlan& plan, const PodParts& parts);

}  // namespace keepup
