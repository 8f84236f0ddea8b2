// Makes two system calls on a command's behalf: openat2, and a chmod that sets the setgid bit. Either could leave a
// setuid or setgid program on the host, and a filter cannot tell when: the first has its mode in memory, and the second
// is harmless on a folder. Neither is ever let through, since another thread could change its arguments after a check.
#pragma once

#include <linux/seccomp.h>

#include <optional>

#include "guest/calls.h"
#include "guest/held_thread.h"

namespace keepup::guest {

struct Emulated {
  int error = 0;
  Fd file;  // for the caller to receive
  bool close_on_exec = false;
  // When the call met a read-only mount: the same write, in a form that the daemon can be asked about.
  const Call* blocked = nullptr;
  seccomp_data blocked_data{};
  std::optional<FileInfo> written;  // the file that was changed, or opened for writing
};

// Nothing for any other call.
std::optional<Emulated> emulate(const Call& call, const seccomp_data& data, HeldThread& caller);

}  // namespace keepup::guest
