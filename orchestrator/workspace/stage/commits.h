// Brings the commits that were made in a stage into the project's repository, as branches under `keepup/`.
// The stage's git folder is never used: its objects are written out as plain files, and git, with the project's own
// settings, packs what the new commits need and checks every object as it would for a fetch.
#pragma once

#include "workspace/history/diff.h"

namespace keepup {

// The files to put in the repository, by key: a pack, its index and the refs. Their content is in the history.
// `head` is the commit that the stage's HEAD came to name. Throws when an object is missing or malformed.
std::map<std::string, FileState> commits_of_stage(ProjectHistory& history, const JoinedSteps& stage,
                                                  const std::string& head, const std::string& run);

}  // namespace keepup
