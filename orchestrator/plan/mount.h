// A mount gives a sandbox one file or folder of the host, and records why.
#pragma once

#include <array>

#include "base/files.h"
#include "base/typed_path.h"

namespace keepup {

enum class Access { read_only, read_write };
constexpr std::array<std::string_view, 2> names_of(Access /*tag*/) { return {"ro", "rw"}; }

enum class MountRole {
  toolchain,  // part of the host image
  workspace,
  extra,  // a folder that the profile names
  git,    // the repository's own folder, or its objects
  guard,  // a protected path
  pin,    // a writable folder mounted on itself, so that it cannot be renamed away with another mount inside
  mask,   // an empty file or folder over a hidden path
  cache,
  stage,  // a private copy of the workspace, or of its git folder
  agent,  // what an agent keeps for this project
  kept    // a private directory, or what set-up left in the home folder
};
constexpr std::array<std::string_view, 11> names_of(MountRole /*tag*/) {
  return {"toolchain", "workspace", "extra", "git",   "protected", "pinned",
          "hidden",    "cache",     "stage", "agent", "private"};
}

struct Mount {
  HostPath host_path;
  GuestPath guest_path;
  Access access = Access::read_only;
  MountRole role = MountRole::extra;
  FileInfo file;  // what `host_path` was when the host was inspected

  bool is_writable() const { return access == Access::read_write; }
  // True for a folder in keepup's state that lasts for the project, and is mounted where the user has their own.
  bool is_kept_by_keepup() const {
    return role == MountRole::cache || role == MountRole::agent || role == MountRole::kept;
  }
  // True for a folder that the user has named: the workspace, or one of the profile's.
  bool is_named_by_user() const { return role == MountRole::workspace || role == MountRole::extra; }
};

}  // namespace keepup
