#include "guest/privileges.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "base/kernel.h"

namespace keepup::guest {

void drop_privileges(const wire::Setup& setup) {
  for (unsigned long capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    if (prctl(PR_CAPBSET_DROP, capability) != 0) throw system_error("cannot drop a capability");
  }
  if (setgroups(setup.groups.size(), setup.groups.data()) != 0 || setresgid(setup.gid, setup.gid, setup.gid) != 0 ||
      setresuid(setup.uid, setup.uid, setup.uid) != 0) {
    throw system_error(cat("cannot become user ", setup.uid));
  }
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> none{};
  if (syscall(SYS_capset, &header, none.data()) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_DUMPABLE, 0) != 0) {
    throw system_error("cannot drop privileges");
  }
}

void fence_off_host_sockets() {
  if (!kernel_can_fence_sockets()) return;
  constexpr std::uint64_t refer = 1U << 13U;
  constexpr std::uint64_t resolve_unix = 1U << 16U;
  // Any ruleset forbids moving files between folders unless it says otherwise.
  const landlock_ruleset_attr handled{.handled_access_fs = refer | resolve_unix};
  const Fd ruleset(static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  const Fd root(open("/", O_PATH | O_CLOEXEC));
  const landlock_path_beneath_attr everywhere{.allowed_access = refer, .parent_fd = root.get()};
  if (!ruleset || syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &everywhere, 0) != 0 ||
      syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0) {
    throw system_error("cannot fence off the host's sockets");
  }
}

}  // namespace keepup::guest
