// Installs the seccomp filters that the daemon has compiled. They cannot be removed, and pass to every child.
#pragma once

#include "base/fd.h"

namespace keepup::guest {

// False, with errno set, when the kernel refuses.
bool install_filter(const std::string& filter);
// For a filter that holds calls. Gives its listener; none, with errno set, when the kernel refuses.
Fd install_holding_filter(const std::string& filter);

// Since Linux 6.6 the watcher and a held caller can hand one processor back and forth, which halves the cost of a call.
void prefer_direct_wakeups(int listener);

}  // namespace keepup::guest
