// A sandbox's fence says which of the host's files it may use. It answers "may this path be read, written, or is a
// write there held?" for the back ends, the write broker, the hook and the tripwire alike. It never looks at the disk.
#pragma once

#include "base/typed_path.h"
#include "plan/mount.h"
#include "profile/profile.h"

namespace keepup {

// Which system calls of a command the guest stops and looks at, besides `execve` under rules about programs.
enum class HeldCalls {
  none,
  set_id,       // only those that could leave a setuid or setgid file on the host
  path_writes,  // as `set_id`, and every write by path
  all_writes    // as `path_writes`, and changes through a descriptor
};

// What becomes of a write to a path.
enum class WriteFate {
  unmounted,  // it lands in the sandbox's own /tmp or home folder, or fails
  not_ours,   // the toolchain or the cache: the mount decides, and nobody is asked
  hidden,     // it is refused
  held,       // the mount is read-only; if the gate allows the write, the daemon performs it
  open        // the mount lets it through
};

// The part of the fence that comes from the profile alone.
struct FenceMode {
  SandboxMode sandbox = SandboxMode::read_only;
  bool watch_writes = false;

  static FenceMode of(const Profile& profile) { return {profile.sandbox_mode, profile.watch_writes}; }
  // False under full-access, where the command can do whatever its user can.
  bool is_boundary() const { return sandbox != SandboxMode::full_access; }
  // True when a write that meets a read-only mount is put to the gate, and does not just fail.
  bool holds_writes() const { return is_boundary() && watch_writes; }
  // True when the daemon performs git's everyday writes in `.git` with no question.
  bool admits_git_files() const { return sandbox == SandboxMode::workspace_write && watch_writes; }
  HeldCalls held_calls() const;
};

// Paths on the host. Each covers all that is beneath it.
struct FencedPaths {
  Strings hidden;
  Strings hidden_patterns;  // as in a profile's `hide`, which also covers files that do not exist yet
  Strings guarded;          // protected by name, whether or not they exist
  Strings read_only;        // the protected ones that exist
};

class Fence : public FenceMode {
 public:
  Fence() = default;
  Fence(FenceMode mode, std::vector<Mount> mounts, FencedPaths paths = {});

  // Sorted, so that a folder comes before what is mounted beneath it.
  const std::vector<Mount>& mounts() const { return mounts_; }
  // The innermost mount that holds the path, if any.
  const Mount* mount_at(const GuestPath& path) const;
  // The innermost mount that holds a file of the host's, which is mounted at its own path if at all.
  const Mount* mount_of(std::string_view host_path) const;
  // The folders that the user has made writable.
  Strings writable_roots() const;

  WriteFate write_fate(const GuestPath& path) const;
  // True when the mounts let a command write this file of the host's.
  bool may_write(std::string_view host_path) const;
  // True when the sandbox has a copy in place of this file of the host's.
  bool is_staged(std::string_view host_path) const;
  // True when `may_write` is and the path is not protected, so nobody is asked or told about the write.
  bool may_write_freely(std::string_view host_path) const;
  // True when the sandbox is given this file of the host's, or a mask in its place; see `is_hidden`.
  bool may_read(std::string_view host_path) const;
  // True when `may_read` is, and nothing beneath the path is masked.
  bool may_read_beneath(std::string_view host_path) const;
  // True for what no command or tool may read or write, whatever a rule or a person says.
  bool is_hidden(std::string_view host_path) const;
  // True when a mask, an empty file or folder, is mounted over the path.
  bool is_masked(std::string_view host_path) const;
  // The largest folder that one answer about a write to this mounted path may cover. It stops at a protected path, or
  // allowing one file in `.git` could open the whole project.
  std::string widest_answer(const GuestPath& path) const;
  const Strings& guarded_paths() const { return paths_.guarded; }

 private:
  const Mount* find(std::string_view path) const;

  std::vector<Mount> mounts_;
  FencedPaths paths_;
};

}  // namespace keepup
