// Gets an ordinary user the right to make cgroups, from their systemd.
#pragma once

namespace keepup {

// Under cgroup v2 an ordinary login may make no cgroup, as its own belongs to root. This asks the user's systemd for a
// delegated scope and moves the daemon into a leaf of it, beside which sandboxes get their cgroups. It is tried once,
// and changes nothing where there is no such manager.
void enter_delegated_scope();

}  // namespace keepup
