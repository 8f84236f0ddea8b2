#include "guest/setup.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "guest/cgroup.h"
#include "guest/filters.h"
#include "guest/privileges.h"

namespace keepup::guest {
namespace {

// The home is a convenience. An entry whose place a mount has taken is left out.
void fill_home(const wire::Setup& setup) {
  for (const wire::HomeEntry& entry : setup.home) {
    try {
      make_folders(parent_of(entry.path), 0755);
      if (!entry.is_link) write_file(entry.path, entry.content, 0644);
      if (entry.is_link && symlink(entry.content.c_str(), entry.path.c_str()) == 0 &&
          !best_effort::exists(entry.content))
        make_folders(entry.content, 0755);
    } catch (const Error&) {
      continue;
    }
  }
}

}  // namespace

std::vector<std::uint64_t> mount_inodes(const wire::Setup& setup) {
  std::vector<std::uint64_t> inodes;
  for (const std::string& point : setup.mount_points) {
    struct stat found {};
    inodes.push_back(stat(point.c_str(), &found) == 0 ? found.st_ino : 0);
  }
  return inodes;
}

wire::Ready set_up(const wire::Setup& setup) {
  const bool is_renamed = is_callers_root(setup);
  if (setup.fenced) {
    if (!setup.has_engine && setup.uid == 0) seal_kernel_files();
    // Some runtimes give a tmpfs the mode of the image's folder beneath it.
    chmod("/tmp", 01777);
    for (const std::string& folder : setup.sealed_folders) chmod(folder.c_str(), 0555);
    chmod(setup.home_folder.c_str(), 0755);
    if (!is_renamed && chown(setup.home_folder.c_str(), setup.uid, setup.gid) != 0)
      throw system_error("cannot hand over the home folder");
  }
  drop_privileges(setup);
  fill_home(setup);
  if (setup.fenced) {
    install_hardening_filter(setup.has_engine);
    fence_off_host_sockets();
  }
  wire::Ready ready{.mount_inodes = mount_inodes(setup),
                    .link_inode = best_effort::file_info(wire::guest_folder).value_or(FileInfo{}).inode};
  read_limits(ready);
  if (is_renamed && setup.most_pids > 0 && (ready.pids == 0 || ready.pids > setup.most_pids))
    ready.pids = limit_processes(setup.most_pids);
  return ready;
}

Strings full_folders(const wire::Setup& setup) {
  Strings folders{"/tmp", "/dev/shm", setup.home_folder};
  std::erase_if(folders, [](const std::string& folder) {
    struct statvfs room {};
    return statvfs(folder.c_str(), &room) != 0 || room.f_blocks == 0 || room.f_bavail > 0;
  });
  return folders;
}

}  // namespace keepup::guest
