// Decides which system calls a sandbox may make. The daemon compiles the filters, so that the guest needs no library
// for it.
#pragma once

#include "plan/fence.h"
#include "wire/guest_messages.h"

namespace keepup {

// The filters that the guest installs, on top of an engine's own.
wire::Filters compile_filters(HeldCalls held, bool has_engine);

// Refuses every socket but unix and netlink ones.
std::string no_network_filter();

// The JSON of a profile to give an engine in place of its default. It refuses what Docker's default does, except for
// turning off address randomization, as debuggers and sanitizers do. A rootless guest also has to make one user
// namespace.
std::string engine_seccomp_profile(bool is_rootless);

}  // namespace keepup
