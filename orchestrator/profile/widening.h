// Compares two profiles, and lists what one allows that the other does not.
#pragma once

#include "profile/profile.h"
#include "rules/escalation.h"

namespace keepup {

// What `profile` can reach that `base` cannot: folders, hosts, ports, variables and so on.
Escalations added_reach(const Profile& base, const Profile& profile);
// The commands and hosts that one set-up has and the other has not.
Escalations setup_reach(const ProjectSetup& base, const ProjectSetup& setup);
// All of `added_reach` and `setup_reach`, and each restriction of `base` that `profile` loosens: limits, hidden paths
// and so on.
Escalations widenings(const Profile& base, const Profile& profile);
// The limits that `loose` exceeds or lacks, by key.
Strings exceeded_limits(const Limits& tight, const Limits& loose);

// True for a widening that reaches past the project into the user's machine. A team's signature cannot grant one:
// whoever signs would otherwise gain the files and secrets of everyone who runs the profile.
bool concerns_machine(const Escalation& widening, const std::string& workspace);

}  // namespace keepup
