#pragma once

#include "daemon/call.h"

// Restrictions that do less than they seem to.
namespace keepup {

Strings launch_warnings(const Launched& launched, const Policy& policy, Daemon& daemon);
// What has changed since `up` that a running sandbox cannot follow.
Strings exec_warnings(const Configuration& config, const Policy& policy, Sandbox& sandbox);

// Shows the first few, and counts the rest.
void tell_warnings(const Strings& warnings, const Call& call);

}  // namespace keepup
