#include "backend/local_instance.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sockets.h"
#include "wire/unix_link.h"

namespace keepup {
namespace {

std::uint64_t inode_of(const HostPath& path) { return best_effort::file_info(path).value_or(FileInfo{}).inode; }

// Whether a mount that the guest cannot reach is out of the command's reach too. It is when it lies in another mount,
// unless the user owns a closed folder on the way, which the command could open with chmod.
bool is_barred(const SandboxPlan& plan, const Mount& mount) {
  bool in_a_mount = false;
  for (GuestPath above = mount.guest_path.parent(); !above.is_root(); above = above.parent()) {
    if (plan.fence.mount_at(above) == nullptr) break;
    in_a_mount = true;
    const auto folder = best_effort::file_info(same_path_on_host(above));
    if (folder && folder->owner == plan.host.user.uid && (folder->mode & S_IXUSR) == 0) return false;
  }
  return in_a_mount;
}

}  // namespace

std::unique_ptr<wire::Link> LocalInstance::start(const SandboxPlan& plan, const Image& image,
                                                 const Progress& /*progress*/) {
  runtime_.fill(plan, image);
  const HostPath path = runtime_.link_folder().child(wire::link_name);
  const Fd listener = listen_unix(path);
  launch(plan, image, runtime_, listener.get());

  const auto deadline = Clock::now() + std::chrono::seconds(60);
  while (!wait_readable(listener.get(), Duration(500))) {
    require_running();
    if (Clock::now() > deadline)
      throw Error("the sandbox's first process has not reached keepupd in a minute",
                  "check the machine's load, and run again");
  }
  Fd socket = accept_from(listener.get());
  // The guest was first to connect, since nothing else has run. A command that came second could pose as it.
  unlink(path.str().c_str());
  // A guest that stops reading must not hold the daemon's threads for ever.
  const timeval patience{.tv_sec = 5};
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  guest_ = GuestProcess(socket.get());
  return std::make_unique<wire::UnixLink>(std::move(socket));
}

// The engine finds each source by its path, some time after keepup checked it. A sandbox that is already running
// could swap a folder for a symlink in between, and so get any folder of the host mounted.
void LocalInstance::verify(const SandboxPlan& plan, const wire::Ready& ready) {
  // Under another runtime, what has connected is a part of that runtime, and killing it would prove nothing.
  if (plan.setup.other_runtime || !keeps_inodes(ready)) guest_ = {};
  if (!plan.fence.is_boundary()) return;
  const bool by_host = plan.setup.other_runtime && !keeps_inodes(ready);
  for (std::size_t i = 0; i < plan.setup.mount_points.size(); ++i) {
    const Mount& mount = *plan.fence.mount_at(GuestPath(plan.own_path(plan.setup.mount_points[i])));
    const bool is_keepups_own = mount.role == MountRole::mask || mount.is_kept_by_keepup();
    const std::uint64_t expected = is_keepups_own ? inode_of(runtime_.source_of(mount)) : mount.file.inode;
    const std::uint64_t inside = i < ready.mount_inodes.size() ? ready.mount_inodes[i] : 0;
    // Where the guest's inode numbers mean nothing, all that can be done is to look at the host again.
    const std::uint64_t found = by_host ? inode_of(runtime_.source_of(mount)) : inside;
    const bool unreachable = !by_host && found == 0 && is_barred(plan, mount);
    if (found == expected || unreachable) continue;
    const std::string symptom = cat(mount.guest_path.str(), " in the sandbox is not the file that keepup checked");
    // Only keepup's own folders need be shared for the guest to have got this far.
    if (plan.setup.has_engine && mount.role == MountRole::workspace) throw BlindEngine(symptom);
    throw Error(
        symptom,
        "run again if it was just replaced; otherwise the engine cannot see all of this machine's files, so use "
        "--backend process");
  }
}

bool LocalInstance::keeps_inodes(const wire::Ready& ready) const {
  return ready.link_inode == inode_of(runtime_.link_folder());
}

void LocalInstance::end() {
  if (!guest_.kill() || !guest_.await_end(std::chrono::seconds(10))) kill_from_outside();
}

}  // namespace keepup
