#pragma once

#include "plan/plan.h"

// Which system calls a sandbox may make. The daemon compiles the filters, so that the guest needs no library for it.
namespace keepup {

// The filters that the guest installs, on top of an engine's own.
wire::Filters compile_filters(const SandboxPlan& plan);

// A profile to give an engine in place of its default. It refuses what Docker's default does, except for turning off
// address randomization, as debuggers and sanitizers do. A rootless guest also has to make one user namespace.
Json engine_seccomp_profile(bool is_rootless);

}  // namespace keepup
