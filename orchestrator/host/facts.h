// Inspects the host for a launch: resolves the profile's paths, and finds what has to be protected, hidden or borrowed.
#pragma once

#include <unistd.h>

#include "base/files.h"
#include "git/layout.h"
#include "host/links.h"
#include "host/toolchain.h"
#include "profile/profile.h"

namespace keepup {

// Inside a sandbox, this leads to the private home folder, or is that folder when the host's path cannot be used.
constexpr const char* sandbox_home = "/home/sandbox";

struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

// What planning needs to know of the host. Paths are real: no symlink is left in them.
struct HostFacts {
  Identity user;
  uid_t daemon_uid = geteuid();
  std::string cwd;
  Strings writable;
  Strings readable;
  Strings whole_filesystem;  // the top folders, under full-access
  Strings protected_paths;   // those that exist and are to be read-only
  Strings guarded_paths;     // all that are protected by name, to be reported if they change
  Strings hidden_paths;
  Strings dotenv_files;           // those that are hidden unless git tracks them, as they are named
  Strings own_folders;            // keepup's state and configuration, which are never mounted inside a fence
  std::vector<FencedLink> links;  // the symlinks that lead to hidden and restricted paths, where a sandbox can write
  Strings idle_patterns;          // those of `hide` that match nothing, though they name a place
  Strings warnings;
  Strings mount_table;  // where other filesystems are mounted on the host
  GitLayout git;
  Strings git_extras;  // what git needs to see outside the workspace: alternates, and other worktrees' `.git` files
  std::string private_home;  // where the home folder is inside a fence
  Toolchain toolchain;
  std::string cache_folder;
  std::string agent_folder;  // empty without an agent
  std::string stage_folder;  // of the copy that is mounted in place of the workspace; empty unless staged
  std::string kept_folder;   // what the private directories are mounted from
  std::string elsewhere;     // as in a Configuration
  std::string guest_program;
  unsigned cpus = 1;
  std::map<std::string, FileInfo> files;  // of every path above, and the folders on the way to them
};

// Reads the disk and changes nothing. Throws for a folder that is missing or may not be mounted. A staged launch gives
// its `stage_folder` once it has one.
HostFacts inspect_host(const Profile& profile, const Caller& caller, const std::string& engine_socket,
                       const std::string& stage_folder = {});
// The worktrees of one repository share a cache.
std::string cache_folder_of(const Folders& folders, const std::string& workspace);

// Why a sandbox may not be given this real path; empty when it may.
std::string mount_objection(const std::string& path, const Caller& caller, const std::string& engine_socket);

// Why a fenced profile could not mount this path; empty if it could.
std::string mount_objection(const std::string& path, const Caller& caller);

}  // namespace keepup
