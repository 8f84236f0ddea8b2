#include "guest/mounts.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
// Before glibc 2.36, sys/mount.h lacks the newer calls, and does not compile if it comes after this header.
#include <linux/mount.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"

namespace keepup::guest {

void attach_mount(const Fd& mount, const std::string& path) {
  const auto attach = [&] {
    return syscall(SYS_move_mount, mount.get(), "", AT_FDCWD, path.c_str(),
                   MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) == 0;
  };
  if (attach()) return;
  if (errno == ENOENT) {
    const bool is_folder = best_effort::file_info(mount.get(), "").value_or(FileInfo{}).is_folder();
    make_folders(is_folder ? path : parent_of(path), 0755);
    if ((is_folder || mknod(path.c_str(), S_IFREG | 0444, 0) == 0) && attach()) return;
  }
  throw system_error(cat("cannot mount ", path));
}

void make_root_read_only() {
  for (const char* folder : {"/dev", "/"}) {
    mount_attr read_only{.attr_set = MOUNT_ATTR_RDONLY};
    if (syscall(SYS_mount_setattr, AT_FDCWD, folder, 0, &read_only, sizeof read_only) != 0)
      throw system_error(cat("cannot make ", folder, " read-only"));
  }
}

}  // namespace keepup::guest
