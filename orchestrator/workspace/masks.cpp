#include "workspace/masks.h"

#include "wire/guest_messages.h"

namespace keepup {

HostPath dropped_mask(const Fence& fence) {
  for (const Mount& mount : fence.mounts()) {
    // In a stage, the mask lies on an empty stand-in that the host does not touch.
    if (mount.role != MountRole::mask || fence.is_staged(mount.host_path)) continue;
    const auto now = best_effort::file_info(mount.host_path);
    if (now ? !now->same_file(mount.file) : errno != ENOENT && errno != ENOTDIR && !is_out_of_reach(mount.host_path))
      return mount.host_path;
  }
  return {};
}

std::map<std::string, FileInfo> private_mount_points(const Fence& fence) {
  std::map<std::string, FileInfo> points;
  for (const Mount& mount : fence.mounts()) {
    const HostPath path = same_path_on_host(mount.guest_path);
    if (mount.role == MountRole::kept && path.str() != wire::kept_home && !fence.is_staged(path))
      points[path] = best_effort::file_info(path).value_or(FileInfo{});
  }
  return points;
}

}  // namespace keepup
