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
  // For changes that have to be brought back from another machine: the exit status, if not all of them have landed.
  int status = 0;
};

inline void count_change(wire::ChangeCounts& counts, const wire::ListedChange& change) {
  ++counts.changed;
  counts.deleted += change.change == wire::ChangeKind::deleted ? 1 : 0;
  counts.protected_paths += change.is_protected ? 1 : 0;
  counts.not_restorable += change.is_restorable ? 0 : 1;
  counts.outside += change.is_outside ? 1 : 0;
}

}  // namespace keepup
