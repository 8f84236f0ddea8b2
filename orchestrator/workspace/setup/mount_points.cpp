#include "workspace/setup/mount_points.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/tree_copy.h"
#include "digest/digest.h"
#include "digest/state_names.h"
#include "host/cache_folder.h"

namespace keepup {
namespace {

std::string identity_text(int folder, const std::string& name) {
  return cat(best_effort::file_info(folder, name).value_or(FileInfo{}).identity());
}

}  // namespace

MountPoints::MountPoints(const SandboxPlan& plan, const Folders& folders)
    : notes_(child_of(project_folder(folders, plan.workspace), "mount-points")),
      workspace_(open_real_folder({AT_FDCWD, plan.workspace})) {
  for (const std::string& folder : plan.profile.private_directories) {
    int parent = workspace_.get();
    std::string path = plan.workspace;
    for (const std::string& name : split(relative_to(folder, plan.workspace), '/'))
      parent = hold(parent, path = child_of(path, name), plan.host.user);
  }
}

int MountPoints::hold(int parent, const std::string& path, const Identity& user) {
  Held& held =
      held_.try_emplace(path, Held{{}, parent, base_name(path), child_of(notes_, sha256_hex(path))}).first->second;
  // Another daemon may be removing it. A sandbox that keeps it locked only keeps it from being removed.
  for (int tries = 50; !held.folder; --tries) {
    if (!best_effort::file_info(parent, held.name) && mkdirat(parent, held.name.c_str(), 0755) == 0) {
      hand_over(child_of(proc_path(parent), held.name), user);
      make_folders(notes_, 0700);
      write_file(held.note, identity_text(parent, held.name), 0600);
    }
    Fd folder(openat(parent, held.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!folder && tries == 0)
      throw system_error(cat("cannot make ", path, " to mount a private directory on"), "make it an empty folder");
    if (tries == 0 || (flock(folder.get(), LOCK_SH | LOCK_NB) == 0 &&
                       identity_text(folder.get(), "") == identity_text(parent, held.name))) {
      held.folder = std::move(folder);
    } else {
      usleep(1000);
    }
  }
  return held.folder.get();
}

MountPoints::~MountPoints() {
  for (const auto& [path, held] : held_) {
    if (flock(held.folder.get(), LOCK_EX | LOCK_NB) != 0) continue;
    const std::string made = best_effort::read_file(held.note);
    if (made == identity_text(held.folder.get(), "") && made == identity_text(held.parent, held.name))
      unlinkat(held.parent, held.name.c_str(), AT_REMOVEDIR);
    if (!made.empty()) unlink(held.note.c_str());
  }
}

}  // namespace keepup
