// A history copies neither the repository's packs nor the files whose content is in them. The functions here make sure
// of both before a step comes to depend on them.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

// Keeps each of the workspace's lent files at or beneath `key`. Throws when one cannot be kept.
void keep_lent_files(ProjectHistory& history, const std::string& key, KeptFiles::Way way);

// Makes the states in a step independent of the repository. One whose content is gone is marked as not kept.
void secure_contents(ProjectHistory& history, FileChanges& changes);

}  // namespace keepup
