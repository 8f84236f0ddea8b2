#include "plan/mounts.h"

#include "base/path.h"
#include "digest/state_names.h"
#include "plan/fence.h"
#include "profile/recipe.h"
#include "wire/guest_messages.h"

namespace keepup {
namespace {

class MountPlanner {
 public:
  MountPlanner(const Profile& profile, const HostFacts& host, const HostPath& workspace, const GuestPath& home)
      : profile_(profile), mode_(FenceMode::of(profile)), host_(host), workspace_(workspace), home_(home) {}

  // Each step may narrow what the ones before it opened.
  std::vector<Mount> plan() {
    if (!host_.elsewhere.empty()) return plan_remote();
    if (mode_.is_boundary()) {
      add_folders();
      add_git();
      for (const std::string& path : host_.protected_paths) guard(path);
    } else {
      add_whole_filesystem();
    }
    add_submounts();
    if (!host_.stage_folder.empty()) add_stage();
    add_masks();
    add_kept_folders();
    add_pins();
    if (profile_.caches && mode_.is_boundary()) add_cache();
    if (profile_.agent) add_agent_folders();
    return listed();
  }

 private:
  // Each of these is copied. As in a stage, no guard is needed: each protected path is asked about when it comes back.
  std::vector<Mount> plan_remote() {
    add_folders();
    for (const std::string& path : host_.git_extras) {
      if (holding(path) == nullptr && host_.files.at(path).is_folder()) put(path, Access::read_only, MountRole::git);
    }
    const Access access = mounts_.at(workspace_).access;
    const MountRole role = profile_.stage ? MountRole::stage : MountRole::workspace;
    put(workspace_, access, role);
    if (const std::string& common = host_.git.common; !common.empty() && !is_within(common, workspace_))
      put(common, access, profile_.stage ? role : MountRole::git);
    add_masks();
    add_kept_folders();
    if (profile_.agent) add_agent_folders();
    return listed();
  }

  std::vector<Mount> listed() const {
    std::vector<Mount> mounts;
    mounts.reserve(mounts_.size());
    for (const auto& entry : mounts_) mounts.push_back(entry.second);
    return mounts;
  }

  const Mount* holding(const std::string& guest_path) const {
    for (std::string part = guest_path; part != "/"; part = parent_of(part)) {
      if (const auto found = mounts_.find(part); found != mounts_.end()) return &found->second;
    }
    return nullptr;
  }

  void put(Mount mount) {
    if (const auto known = host_.files.find(mount.host_path); known != host_.files.end()) mount.file = known->second;
    const std::string path = mount.guest_path.str();
    mounts_[path] = std::move(mount);
  }
  void put(const std::string& path, Access access, MountRole role) {
    put({HostPath(path), same_path_inside(path), access, role});
  }

  bool is_writable(const std::string& path) const {
    const Mount* holder = holding(path);
    return holder != nullptr && holder->is_writable();
  }

  void add_whole_filesystem() {
    constexpr std::array of_the_image{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/run"};
    for (const std::string& path : host_.whole_filesystem) {
      if (profile_.uses_host_image() || !contains(of_the_image, path)) put(path, Access::read_write, MountRole::extra);
    }
    if (!is_writable(workspace_) && workspace_ != "/") put(workspace_, Access::read_write, MountRole::workspace);
  }

  void add_folders() {
    for (const std::string& path : host_.toolchain.mounts) put(path, Access::read_only, MountRole::toolchain);
    const bool writable = profile_.sandbox_mode == SandboxMode::workspace_write;
    for (const std::string& path : host_.readable) put(path, Access::read_only, MountRole::extra);
    put(workspace_, writable ? Access::read_write : Access::read_only, MountRole::workspace);
    for (const std::string& path : host_.writable) {
      put(path, Access::read_write, path == workspace_ ? MountRole::workspace : MountRole::extra);
    }
  }

  void add_git() {
    for (const std::string& path : host_.git_extras) {
      if (holding(path) == nullptr) put(path, Access::read_only, MountRole::git);
    }
    const std::string& common = host_.git.common;
    if (common.empty() || contains(host_.writable, common)) return;
    if (is_writable(common) || holding(common) == nullptr) put(common, Access::read_only, MountRole::git);
    // objects/info holds `alternates`, which can point the host's git at another repository. Without that folder to
    // guard, every object goes through the broker.
    const std::string objects = child_of(common, "objects");
    const std::string info = child_of(objects, "info");
    if (!mode_.admits_git_files() || !host_.files.at(objects).is_folder() || !host_.files.at(info).is_folder()) return;
    put(objects, Access::read_write, MountRole::git);
    put(info, Access::read_only, MountRole::git);
    // History does not copy packs. They are read-only, so that the broker can keep one just before it is removed.
    const std::string packs = child_of(objects, "pack");
    if (profile_.history && host_.files.at(packs).is_folder()) put(packs, Access::read_only, MountRole::git);
  }

  // Nothing in a copy needs a guard: the host runs none of it, and `keepup apply` asks about each protected path.
  void add_stage() {
    const Access access = profile_.sandbox_mode == SandboxMode::read_only ? Access::read_only : Access::read_write;
    const auto replace = [&](const std::string& folder, const std::string& copy) {
      std::erase_if(mounts_, [&](const auto& entry) { return is_within(entry.first, folder); });
      put({HostPath(copy), same_path_inside(folder), access, MountRole::stage});
    };
    replace(workspace_, staged_tree(host_.stage_folder));
    if (const std::string& common = host_.git.common; !common.empty() && !is_within(common, workspace_))
      replace(common, staged_git(host_.stage_folder));
  }

  // A sandbox can leave symlinks in its cache, and a mount beneath the cache would follow them, so there is none.
  void add_cache() {
    GuestPath place = home_.child(".cache");
    if (std::ranges::any_of(mounts_, [&](const auto& entry) { return entry.second.guest_path.is_within(place); }))
      place = home_.child(".keepup-cache");
    put({HostPath(host_.cache_folder), place, Access::read_write, MountRole::cache});
  }

  // As with the cache, nothing may be mounted beneath one. Nor may it lie in a mount of the host's.
  void add_agent_folders() {
    for (const RecipeFolder& folder : profile_.agent->folders) {
      GuestPath place = home_.child(folder.path);
      const auto other = std::ranges::find_if(mounts_, [&](const auto& entry) {
        return entry.second.guest_path.is_within(place) || place.is_within(entry.second.guest_path);
      });
      if (other != mounts_.end() && folder.variable.empty()) {
        throw Error(cat(profile_.agent->description, " keeps ", place.str(), " for itself, so ", other->first,
                        " cannot be mounted too"),
                    "leave that folder out of the profile, or off PATH");
      }
      if (other != mounts_.end()) place = home_.child(".keepup-agent").child(folder.path);
      put({HostPath(kept_agent_folder(host_.agent_folder, folder.path)), place, Access::read_write, MountRole::agent});
    }
  }

  // The host's files beneath a private directory are out of sight, and need neither guards nor masks.
  void add_kept_folders() {
    for (const std::string& folder : profile_.private_directories) {
      std::erase_if(mounts_, [&](const auto& entry) { return is_within(entry.first, folder); });
      put({HostPath(kept_directory(host_.kept_folder, workspace_, folder)), same_path_inside(folder),
           Access::read_write, MountRole::kept});
    }
    if (!profile_.setup.steps.empty() && mode_.is_boundary())
      put({HostPath(kept_home_folder(host_.kept_folder)), GuestPath(wire::kept_home), Access::read_write,
           MountRole::kept});
  }

  void guard(const std::string& path) {
    if (is_writable(path) && !contains(host_.writable, path)) put(path, Access::read_only, MountRole::guard);
  }

  // A read-only bind would leave what is mounted beneath it writable, so each of those is bound by itself.
  void add_submounts() {
    for (const std::string& point : host_.mount_table) {
      const Mount* holder = holding(point);
      if (holder != nullptr && holder->access == Access::read_only &&
          holder->host_path == same_path_on_host(holder->guest_path)) {
        put(point, Access::read_only, holder->role);
      }
    }
  }

  void add_masks() {
    for (const std::string& path : host_.hidden_paths) mask(path);
    if (!mode_.is_boundary()) return;
    // These are masked only in the toolchain's mounts: a folder that the user has named is meant to be read.
    for (const std::string& path : host_.toolchain.masked) {
      if (const Mount* holder = holding(path); holder != nullptr && holder->role == MountRole::toolchain) mask(path);
    }
  }

  void mask(const std::string& guest_path) {
    const std::size_t count = mounts_.size();
    mounts_.erase(guest_path);
    auto beneath = mounts_.lower_bound(guest_path == "/" ? guest_path : cat(guest_path, '/'));
    while (beneath != mounts_.end() && is_within(beneath->first, guest_path)) beneath = mounts_.erase(beneath);
    const bool was_mounted = mounts_.size() < count;
    const Mount* holder = holding(guest_path);
    if (holder == nullptr ? was_mounted : holder->role != MountRole::mask)
      put(guest_path, Access::read_only, MountRole::mask);
  }

  void add_pins() {
    for (const Mount& mount : listed()) {
      if (mount.access == Access::read_write && mount.role != MountRole::workspace && mount.role != MountRole::kept)
        continue;
      for (std::string above = mount.guest_path.parent().str(); is_writable(above); above = parent_of(above)) {
        if (holding(above)->role == MountRole::stage) break;
        if (holding(above)->guest_path.str() != above) put(above, Access::read_write, MountRole::pin);
      }
    }
  }

  const Profile& profile_;
  const FenceMode mode_;
  const HostFacts& host_;
  const std::string& workspace_;
  const GuestPath& home_;
  std::map<std::string, Mount> mounts_;  // by guest path
};

}  // namespace

std::vector<Mount> plan_mounts(const Profile& profile, const HostFacts& host, const HostPath& workspace,
                               const GuestPath& home) {
  return MountPlanner(profile, host, workspace, home).plan();
}

}  // namespace keepup
