// Asks the running kernel what it can enforce.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace keepup {

// Landlock 9 is the first that can refuse a connection to a unix socket by its path.
inline bool kernel_can_fence_sockets() {
  constexpr int ask_version = 1;
  return syscall(SYS_landlock_create_ruleset, nullptr, 0, ask_version) >= 9;
}

}  // namespace keepup
