// Looks up the names of the host's users and groups.
#pragma once

#include <sys/types.h>

#include <string>

namespace keepup {

// Names from the host's user database; "user1234" and "group1234" for ids that it lacks.
std::string user_name(uid_t uid);
std::string group_name(gid_t gid);

}  // namespace keepup
