// Reads the sandbox's own cgroup, version 1 or 2, to learn which limits were really applied and when one was reached.
#pragma once

#include "wire/guest_messages.h"

namespace keepup::guest {

void read_limits(wire::Ready& ready);

// With no engine to do it, the guest enters its cgroups itself.
void enter_cgroups(const std::vector<Fd>& procs_files);

// Limits the processes of the guest's own user namespace, which needs no cgroup. Gives 0 if the kernel cannot.
std::int64_t limit_processes(std::int64_t most);

// How often each limit has been reached so far.
struct LimitHits {
  std::int64_t memory = 0;
  std::int64_t pids = 0;
};

LimitHits read_limit_hits();

}  // namespace keepup::guest
