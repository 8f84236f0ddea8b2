#include "guest/gaps.h"

#include <sys/prctl.h>

#include "base/error.h"
#include "base/kernel.h"
#include "guest/filters.h"
#include "guest/network.h"
#include "guest/spawn.h"

namespace keepup::guest {

Strings find_gaps(wire::HostLink& link, const wire::Setup& setup) {
  Strings gaps;
  try {
    const Network network(link, setup);
  } catch (const Error& error) {
    gaps.push_back(cat(error.what(), "; such a profile is refused, and under none an attempt may fail unlogged"));
  }
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (!install_holding_filter(setup.filters.holding_programs)) {
    gaps.push_back(cat("watch_writes, and ask and deny rules for commands: system calls cannot be held here",
                       errno == EBUSY ? cat(", as ", wire::listener_is_taken) : "", ", so such a profile is refused"));
  }
  if (!can_make_terminal()) gaps.emplace_back("a terminal for the command, so a run on one is refused");
  if (!kernel_can_fence_sockets())
    gaps.emplace_back("unix sockets inside a mounted folder can be connected to: the kernel lacks Landlock 9");
  return gaps;
}

}  // namespace keepup::guest
