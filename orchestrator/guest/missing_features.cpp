#include "guest/missing_features.h"

#include <sys/prctl.h>

#include "base/error.h"
#include "base/kernel.h"
#include "guest/filters.h"
#include "guest/network.h"
#include "guest/spawn.h"

namespace keepup::guest {

Strings find_missing_features(wire::HostLink& link, const wire::Setup& setup) {
  Strings missing_features;
  try {
    const Network network(link, setup);
  } catch (const Error& error) {
    missing_features.push_back(
        cat(error.what(), "; such a profile is refused, and under none an attempt may fail unlogged"));
  }
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (!install_holding_filter(setup.filters.holding_programs)) {
    missing_features.push_back(
        cat("watch_writes, and ask and deny rules for commands: system calls cannot be held here",
            errno == EBUSY ? cat(", as ", wire::listener_is_taken) : "", ", so such a profile is refused"));
  }
  if (!can_make_terminal()) missing_features.emplace_back("a terminal for the command, so a run on one is refused");
  if (!setup.is_remote && !kernel_can_fence_sockets())
    missing_features.emplace_back(
        "unix sockets inside a mounted folder can be connected to: the kernel lacks Landlock 9");
  return missing_features;
}

}  // namespace keepup::guest
