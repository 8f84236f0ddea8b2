// Works out the list of mounts from a profile and the facts about the host.
#pragma once

#include "host/facts.h"
#include "plan/mount.h"

namespace keepup {

// Sorted by guest path, so that a folder comes before what is mounted beneath it.
std::vector<Mount> plan_mounts(const Profile& profile, const HostFacts& host, const HostPath& workspace,
                               const GuestPath& home);

}  // namespace keepup
