// A change set says how much a command has changed in a workspace, and lists what its user has to be warned of.
#pragma once

#include <vector>

#include "base/typed_path.h"
#include "wire/history_messages.h"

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
  wire::ChangeCounts counts;  // empty where no history is kept
  Strings notes;
};

}  // namespace keepup
