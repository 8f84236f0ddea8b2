#pragma once

#include <linux/seccomp.h>

#include <optional>

#include "guest/caller.h"
#include "guest/calls.h"

// Two calls could leave a setuid or setgid program on the host, and a filter cannot tell when: openat2, whose mode is
// in memory, and a chmod that sets the setgid bit, which is harmless on a folder. Neither is ever let through, since
// its arguments could change after a check. The guest makes the call in the caller's place, on a copy of them.
namespace keepup::guest {

struct Emulated {
  int error = 0;
  Fd file;  // for the caller to receive
  bool close_on_exec = false;
  // When the call met a read-only mount: the same write, in a form that the daemon can be asked about.
  const Call* blocked = nullptr;
  seccomp_data blocked_data{};
};

// Nothing for any other call.
std::optional<Emulated> emulate(const Call& call, const seccomp_data& data, Caller& caller);

}  // namespace keepup::guest
