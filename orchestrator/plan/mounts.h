#pragma once

#include "profile/host/facts.h"

namespace keepup {

struct SandboxPlan;

enum class Access { read_only, read_write };
constexpr std::array<std::string_view, 2> names_of(Access /*tag*/) { return {"ro", "rw"}; }

enum class MountRole {
  toolchain,  // part of the host image
  workspace,
  extra,  // a folder that the profile names
  git,    // the repository's own folder, or its objects
  guard,  // a protected path
  pin,    // a writable folder mounted on itself, so that it cannot be renamed away with a guard or mask inside
  mask,   // an empty file or folder over a hidden path
  cache
};
constexpr std::array<std::string_view, 8> names_of(MountRole /*tag*/) {
  return {"toolchain", "workspace", "extra", "git", "protected", "pinned", "hidden", "cache"};
}

struct Mount {
  std::string host_path;
  std::string guest_path;
  Access access = Access::read_only;
  MountRole role = MountRole::extra;
  FileInfo file;  // what `host_path` was when the host was inspected

  Json to_json() const;
};

// Sorted, so that a folder comes before what is mounted beneath it.
std::vector<Mount> plan_mounts(const SandboxPlan& plan);
// The innermost of those that holds a path inside the sandbox, if any.
const Mount* mount_holding(const std::vector<Mount>& mounts, std::string_view guest_path);

}  // namespace keepup
