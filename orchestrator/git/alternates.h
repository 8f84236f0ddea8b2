// Decides which other repositories' objects a sandbox may see. A repository can borrow objects from the ones that
// `objects/info/alternates` names, so they have to be mounted. Mounting them unchecked would let a sandbox read another
// project's history by adding a line to that file.
#pragma once

#include "base/caller.h"
#include "git/layout.h"

namespace keepup {

// The folders of objects to mount. One that is left out is named in `warnings`.
Strings alternate_objects(const GitLayout& layout, const Caller& caller, Strings& warnings);
// Records what the alternates file names; no later entry is mounted. Call before starting a sandbox that can write it.
void pin_alternates(const std::string& git_folder, const Caller& caller);

}  // namespace keepup
