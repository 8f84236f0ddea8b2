#include "guest/privileges.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "base/files.h"
#include "base/kernel.h"

namespace keepup::guest {

namespace {

// Enters a new user namespace, in which this process has the caller's ids in place of root's.
void rename_root(const wire::Setup& setup) {
  if (unshare(CLONE_NEWUSER) != 0)
    throw system_error("cannot make a user namespace", "a rootless sandbox needs one; check user.max_user_namespaces");
  write_file("/proc/self/setgroups", "deny", 0);
  write_file("/proc/self/uid_map", cat(setup.uid, " 0 1"), 0);
  write_file("/proc/self/gid_map", cat(setup.gid, " 0 1"), 0);
}

void become_user(const wire::Setup& setup) {
  const bool keeps_groups = best_effort::read_file("/proc/self/setgroups").starts_with("deny");
  if ((!keeps_groups && setgroups(setup.groups.size(), setup.groups.data()) != 0) ||
      setresgid(setup.gid, setup.gid, setup.gid) != 0 || setresuid(setup.uid, setup.uid, setup.uid) != 0) {
    throw system_error(cat("cannot become user ", setup.uid));
  }
}

void bind_read_only(const char* source, const char* target) {
  struct statvfs filesystem {};
  if (!best_effort::exists(target) || statvfs(source, &filesystem) != 0) return;
  const unsigned long devices = (filesystem.f_flag & ST_NODEV) != 0 ? MS_NODEV : 0;
  if (mount(source, target, nullptr, MS_BIND, nullptr) != 0 ||
      mount(nullptr, target, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NOEXEC | devices, nullptr) !=
          0) {
    throw system_error(cat("cannot seal ", target));
  }
}

}  // namespace

bool is_callers_root(const wire::Setup& setup) {
  return setup.daemon_uid != 0 && setup.daemon_uid == setup.uid &&
         best_effort::file_info(wire::guest_folder).value_or(FileInfo{.owner = 1}).owner == 0;
}

void seal_kernel_files() {
  for (const char* path : {"/proc/sys", "/proc/sysrq-trigger", "/proc/fs", "/proc/acpi", "/proc/asound", "/proc/scsi",
                           "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    bind_read_only(path, path);
  }
  for (const char* path : {"/proc/kcore", "/proc/keys", "/proc/timer_list", "/proc/sched_debug"})
    bind_read_only("/dev/null", path);
}

void drop_privileges(const wire::Setup& setup) {
  if (setup.is_unprivileged) return drop_capabilities();
  if (is_callers_root(setup)) rename_root(setup);
  for (unsigned long capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; ++capability) {
    if (prctl(PR_CAPBSET_DROP, capability) != 0) throw system_error("cannot drop a capability");
  }
  become_user(setup);
  drop_capabilities();
}

void drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> none{};
  if (syscall(SYS_capset, &header, none.data()) != 0) throw system_error("cannot drop privileges");
  forbid_new_privileges();
}

void forbid_new_privileges() {
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0)
    throw system_error("cannot drop privileges");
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
