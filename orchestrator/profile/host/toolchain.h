#pragma once

#include <map>

#include "profile/source.h"

namespace keepup {

// What the `host` image borrows, as images/host.yaml describes it.
struct Toolchain {
  std::map<std::string, std::string> mounts;  // a path inside, and the real path on the host
  std::map<std::string, std::string> links;   // such as /bin, where the host has a symlink
  Strings copies;
  Strings credentials;
  Environment variables;
};

// A folder that holds one of the `off_limits` paths is never borrowed.
Toolchain find_toolchain(const Site& site, const Strings& off_limits);

}  // namespace keepup
