// Brings the commits that were made in a stage into the project's repository, as branches under `keepup/`.
// The stage's git folder is never used: its objects are written out as plain files, and git, with the project's own
// settings, packs what the new commits need and checks every object as it would for a fetch.
#pragma once

#include "workspace/history/diff.h"
#include "workspace/history/landing.h"

namespace keepup {

// Plans to add a pack and the branches, and never moves a branch that exists. `head` is the commit that the stage's
// HEAD came to name. Gives lines for the user. Throws when an object is missing or malformed.
Strings add_commits(Landing& landing, ProjectHistory& history, const JoinedSteps& stage, const std::string& head,
                    const std::string& run);

}  // namespace keepup
