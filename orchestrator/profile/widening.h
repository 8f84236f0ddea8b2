#pragma once

#include "profile/profile.h"

namespace keepup {

// What `profile` can reach that `base` cannot, as escalation targets such as "mount:rw:/data".
Strings added_reach(const Profile& base, const Profile& profile);
// The same, and every restraint of `base` that `profile` loosens: limits, hidden paths, the approval dial and so on.
Strings widenings(const Profile& base, const Profile& profile);
// The limits that `loose` exceeds or lacks, by key.
Strings exceeded_limits(const Limits& tight, const Limits& loose);

}  // namespace keepup
