// A change set lists the changes in a workspace that its user has to be warned of.
#pragma once

#include <vector>

#include "base/typed_path.h"

namespace keepup {

struct PathChange {
  HostPath path;
  std::string what;  // completes "the path was ...", as "created" does
};

struct ChangeSet {
  // Changes to what the host may run or trust later, and such paths that could not be checked.
  std::vector<PathChange> protected_paths;
  // A commit or tag may have been made without the signature that the user's settings ask for.
  bool has_unsigned_history = false;
};

}  // namespace keepup
