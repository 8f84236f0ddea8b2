#include "backend/detached_mounts.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/mount.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstddef>

namespace keepup {
namespace {

// ThreadSanitizer takes such a child for a fork, and then stops the daemon at its next thread.
#ifdef __SANITIZE_THREAD__
constexpr bool can_share_memory_with_a_child = false;
#else
constexpr bool can_share_memory_with_a_child = true;
#endif

struct MountJob {
  const std::vector<Bind>& binds;
  std::vector<Fd> made;  // has its full capacity from the start
};

// May run in a child that shares the daemon's memory, so it must neither allocate nor lock.
int copy_mounts(void* argument) {
  MountJob& job = *static_cast<MountJob*>(argument);
  for (const Bind& bind : job.binds) {
    // glibc has functions for these calls only since 2.36.
    Fd copy(static_cast<int>(syscall(SYS_open_tree, AT_FDCWD, bind.host_path.str().c_str(),
                                     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE)));
    const unsigned access = bind.access == Access::read_only ? MOUNT_ATTR_RDONLY : 0;
    // A copy of a shared mount is shared too, and what the guest mounts on it would appear on the host.
    mount_attr attributes{.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | access, .propagation = MS_SLAVE};
    if (!copy ||
        syscall(SYS_mount_setattr, copy.get(), "", AT_RECURSIVE | AT_EMPTY_PATH, &attributes, sizeof attributes) != 0)
      break;
    job.made.push_back(std::move(copy));
  }
  return 0;
}

// A process with threads cannot enter a user namespace, so a child does. It shares the daemon's descriptors.
void copy_mounts_in_user_namespace(MountJob& job) {
  std::vector<std::max_align_t> stack(4096);
  const pid_t child = clone(copy_mounts, stack.data() + stack.size(),
                            CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_NEWUSER | CLONE_NEWNS, &job);
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, __WALL));
}

}  // namespace

bool may_mount() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> own{};
  return syscall(SYS_capget, &header, own.data()) == 0 && (own[0].effective & (1U << CAP_SYS_ADMIN)) != 0;
}

std::vector<DetachedMount> detach_mounts(const std::vector<Bind>& binds) {
  MountJob job{binds};
  job.made.reserve(binds.size());
  if (may_mount()) {
    copy_mounts(&job);
  } else if (can_share_memory_with_a_child) {
    copy_mounts_in_user_namespace(job);
  }
  std::vector<DetachedMount> mounts;
  if (job.made.size() < binds.size()) return mounts;
  for (Fd& mount : job.made) mounts.push_back({binds[mounts.size()].guest_path, std::move(mount)});
  return mounts;
}

}  // namespace keepup
