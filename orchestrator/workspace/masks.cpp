#include "workspace/masks.h"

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

}  // namespace keepup
