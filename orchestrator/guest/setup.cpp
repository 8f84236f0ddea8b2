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

// The engine has made the folders on the way to each mount, as root. They become the user's, to be filled.
void claim_private_folders(const wire::Setup& setup, bool stay_as_they_are) {
  // Some runtimes give a tmpfs the mode of the image's folder beneath it.
  chmod("/tmp", 01777);
  // A single file of the toolchain is not mounted on another machine, but written by the guest.
  for (const Strings& folders : {setup.sealed_folders, setup.opened_folders}) {
    for (const std::string& folder : setup.is_remote ? folders : Strings{}) make_folders(folder, 0755);
  }
  for (const Strings& folders : {setup.sealed_folders, setup.opened_folders, Strings{setup.home_folder}}) {
    for (const std::string& folder : folders) {
      chmod(folder.c_str(), 0755);
      if (!stay_as_they_are && chown(folder.c_str(), setup.uid, setup.gid) != 0)
        throw system_error(cat("cannot hand over the folder ", folder));
    }
  }
}

// Nothing depends on these entries, so one that cannot be made, as where a mount has taken its place, is left out.
void fill_home(const wire::Setup& setup) {
  for (const wire::HomeEntry& entry : setup.home) {
    try {
      make_folders(parent_of(entry.path), 0755);
      if (!entry.is_link) write_file(entry.path, entry.content, entry.is_executable ? 0755 : 0644);
      if (entry.is_link && symlink(entry.content.c_str(), entry.path.c_str()) == 0 && entry.makes_target)
        make_folders(entry.content, 0755);
    } catch (const Error&) {
      continue;
    }
  }
  for (const std::string& folder : setup.sealed_folders) chmod(folder.c_str(), 0555);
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
  const bool is_renamed = !setup.keeps_user && is_callers_root(setup);
  if (setup.fenced && !setup.keeps_user) {
    if (!setup.has_engine && setup.uid == 0) seal_kernel_files();
    claim_private_folders(setup, is_renamed || setup.is_unprivileged);
  }
  setup.keeps_user ? forbid_new_privileges() : drop_privileges(setup);
  fill_home(setup);
  if (setup.fenced) {
    if (!install_filter(setup.filters.hardening)) throw system_error("cannot install the system call filter");
    if (setup.is_unprivileged && !install_filter(setup.filters.no_network))
      throw system_error("cannot close the network");
    fence_off_host_sockets();
  }
  wire::Ready ready{.mount_inodes = mount_inodes(setup),
                    .link_inode = best_effort::file_info(wire::guest_folder).value_or(FileInfo{}).inode};
  ready.network = best_effort::read_link("/proc/self/ns/net").value_or("");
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
