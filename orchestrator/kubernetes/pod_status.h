// Reads from a pod's status and events how far it has come, and why it has not come further.
#pragma once

#include <optional>

#include "base/error.h"
#include "base/json.h"

namespace keepup::kubernetes {

// Null until the cluster reports on that container.
Json container_status(const Json& pod, const std::string& container);

// As in "exited with status 3". Empty if the container has never ended.
std::string describe_exit(const Json& container_status);
bool ran_out_of_memory(const Json& container_status);

// Why the pod as a whole has ended or is ending: an eviction, its deadline or a deletion. Empty if none of those has
// happened. A null `pod` is one that is gone.
std::string why_pod_has_ended(const Json& pod, const Json::List& events);

// Why no node has been found for it; empty if one has, or none has been looked for.
std::string why_unschedulable(const Json& pod);

// What keeps the pod from ever starting, if anything does.
std::optional<Error> start_failure(const Json& pod, const Json::List& events);

// What the cluster has changed in the pod that would open the fence; empty if nothing.
std::string unsafe_mutation(const Json& asked, const Json& admitted);

}  // namespace keepup::kubernetes
