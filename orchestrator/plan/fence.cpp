#include "plan/fence.h"

namespace keepup {
namespace {

bool is_within_any(std::string_view path, const Strings& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

}  // namespace

HeldCalls FenceMode::held_calls() const {
  if (!is_boundary()) return HeldCalls::none;
  if (!watch_writes) return HeldCalls::set_id;
  // Changes through a descriptor are frequent, and need holding only where the workspace is read-only.
  return sandbox == SandboxMode::read_only ? HeldCalls::all_writes : HeldCalls::path_writes;
}

Fence::Fence(FenceMode mode, std::vector<Mount> mounts, FencedPaths paths)
    : FenceMode(mode), mounts_(std::move(mounts)), paths_(std::move(paths)) {
  const auto comes_first = [](const Mount& one, const Mount& other) { return one.guest_path < other.guest_path; };
  if (!std::ranges::is_sorted(mounts_, comes_first)) std::ranges::sort(mounts_, comes_first);
}

const Mount* Fence::find(std::string_view path) const {
  const auto place = [](const Mount& mount) { return std::string_view(mount.guest_path.str()); };
  for (std::string_view part = path; part.starts_with('/'); part = part.substr(0, part.rfind('/'))) {
    const auto found = std::ranges::lower_bound(mounts_, part, {}, place);
    if (found != mounts_.end() && place(*found) == part) return &*found;
  }
  return nullptr;
}

const Mount* Fence::mount_at(const GuestPath& path) const { return find(path.str()); }
const Mount* Fence::mount_of(std::string_view host_path) const { return find(host_path); }

Strings Fence::writable_roots() const {
  Strings roots;
  for (const Mount& mount : mounts_) {
    if (mount.is_named_by_user() && mount.is_writable()) roots.push_back(mount.host_path);
  }
  return roots;
}

WriteFate Fence::write_fate(const GuestPath& path) const {
  const Mount* mount = mount_at(path);
  if (mount == nullptr) return WriteFate::unmounted;
  if (mount->role == MountRole::toolchain || mount->is_kept_by_keepup()) return WriteFate::not_ours;
  if (mount->role == MountRole::mask) return WriteFate::hidden;
  return mount->is_writable() ? WriteFate::open : WriteFate::held;
}

bool Fence::may_write(std::string_view host_path) const {
  const Mount* mount = mount_of(host_path);
  return mount != nullptr && mount->is_writable() && mount->role != MountRole::stage && !mount->is_kept_by_keepup();
}

bool Fence::is_staged(std::string_view host_path) const {
  const auto holds_it = [&](const Mount& mount) {
    return mount.role == MountRole::stage && is_within(host_path, mount.guest_path.str());
  };
  return std::ranges::any_of(mounts_, holds_it);
}

bool Fence::may_write_freely(std::string_view host_path) const {
  return may_write(host_path) && !is_within_any(host_path, paths_.guarded);
}

bool Fence::may_read(std::string_view host_path) const {
  // The project's cache is mounted at the path of the user's own, so the host's files there are not inside.
  const Mount* mount = mount_of(host_path);
  return mount != nullptr && !mount->is_kept_by_keepup();
}

bool Fence::may_read_beneath(std::string_view host_path) const {
  const auto is_mask_beneath = [&](const Mount& mount) {
    return mount.role == MountRole::mask && is_within(mount.host_path, host_path);
  };
  return may_read(host_path) && std::ranges::none_of(mounts_, is_mask_beneath);
}

bool Fence::is_hidden(std::string_view host_path) const {
  return is_within_any(host_path, paths_.hidden) || path_matches_any(paths_.hidden_patterns, host_path);
}

bool Fence::is_masked(std::string_view host_path) const {
  const Mount* mount = mount_of(host_path);
  return mount != nullptr && mount->role == MountRole::mask;
}

std::string Fence::widest_answer(const GuestPath& path) const {
  std::string top = mount_at(path)->guest_path.str();
  for (const Strings* protected_paths : {&paths_.guarded, &paths_.read_only}) {
    for (const std::string& candidate : *protected_paths) {
      if (is_within(path.str(), candidate) && candidate.size() > top.size()) top = candidate;
    }
  }
  return top;
}

}  // namespace keepup
