// Finds the files that the host's git reads as settings or runs. They have to be protected, or a sandbox could change
// one and have its code run on the host.
#pragma once

#include "base/caller.h"

namespace keepup {

// What the host's git would read as settings, or run, for the repositories of `work_trees` (see GitLayout): included
// files, hooks, and the programs that settings name, whether or not they exist. Each is given as the real place where
// a write to it would land, with the symlinks on the way. Only what lies beneath one of `roots` is given.
// Throws when a configuration file that a sandbox may have written cannot be read.
Strings paths_git_obeys(const std::map<std::string, std::string>& work_trees, const Strings& roots,
                        const Caller& caller);

}  // namespace keepup
