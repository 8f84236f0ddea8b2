#pragma once

#include "profile/host/git.h"

// A repository may borrow objects from others, which `objects/info/alternates` names. Those have to be mounted, yet a
// sandbox that could write the file must not gain another project's history by it.
namespace keepup {

// The folders of objects to mount. One that is left out is named in `warnings`.
Strings alternate_objects(const GitLayout& layout, const Site& site, Strings& warnings);
// Call before a sandbox that can write the file starts. Only what it names now is mounted from then on.
void fix_alternates(const std::string& git_folder, const Site& site);

}  // namespace keepup
