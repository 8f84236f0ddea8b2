// Finds the user's own tools, so that a command that runs on the host runs in a sandbox too.
#pragma once

#include <map>

#include "profile/profile.h"

namespace keepup {

// What a sandbox borrows, read-only, of the user's tools and their settings. images/host.yaml has the lists.
struct Toolchain {
  std::set<std::string> mounts;              // real paths
  std::map<std::string, std::string> links;  // the symlinks on the way to the mounts, with their text
  Strings copies;                            // files in /etc that are copied, not mounted
  Strings masked;
  std::map<std::string, std::string> files;    // settings without their secrets, by their path inside
  std::map<std::string, std::string> ignores;  // git's lists of ignored files, by their path inside
  Environment variables;
  bool git_signs = false;   // the user's settings ask for signed commits or tags, and the sandbox cannot sign
  Strings git_authorities;  // the files of certificates that git's settings name
  Strings npm_registries;   // the lines of the user's .npmrc that choose a registry
  std::string known_hosts;  // all of ssh's lists of host keys
  Strings ssh_hosts;        // the hosts that ssh's settings name

  // True for what is mounted, or lies behind one of the links.
  bool shows(const std::string& path) const;
};

struct ToolchainRequest {
  bool host_image = false;  // another image gets the user's settings, and not the programs on PATH
  bool fenced = false;      // under full-access everything is there already
  std::string private_home;
  Strings writable;  // where sandboxes write; nothing there may choose what is borrowed
  Strings hidden;
  Strings off_limits;  // no folder that holds one of these is borrowed
  bool ssh_agent = false;
};

// The result is kept until a file that it came from changes.
Toolchain find_toolchain(const Caller& caller, const ToolchainRequest& request);

// Folders in the private home where tools keep their downloads. They are never borrowed, as they have to be writable.
inline constexpr std::array download_folders{
    ".npm", ".cargo/registry", ".cargo/git", ".m2/repository", ".gradle/caches", "go/pkg", ".local/share/pnpm/store"};

}  // namespace keepup
