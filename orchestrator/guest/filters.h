#pragma once

#include <linux/filter.h>

#include <vector>

#include "base/fd.h"

// seccomp filters, on top of the engine's own.
namespace keepup::guest {

using Filter = std::vector<sock_filter>;

// Refuses, for this process and all it starts, to give any file a setuid or setgid bit, and turns off the calls whose
// arguments a filter cannot see (openat2, io_uring).
// It also refuses new namespaces and the kernel's rarer interfaces, on which the engines' own filters differ.
void install_hardening_filter(bool has_engine);

// False under a kernel or runtime that cannot hold a system call for a supervisor.
bool can_watch();

// Holds execve, the calls that write, or both. Changes through a descriptor are frequent and need holding only where
// the workspace is read-only.
Filter watching_filter(bool programs, bool writes, bool descriptor_writes);
// Gives the listener; none, with errno set, when the kernel refuses.
Fd install_watching_filter(const Filter& filter);

}  // namespace keepup::guest
