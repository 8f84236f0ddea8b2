// Asks git which folders a project ignores.
#pragma once

#include "base/text.h"

namespace keepup {

// Those of `folders`, which are absolute and need not exist, that the work tree's own rules ignore and in which nothing
// is tracked. None outside a repository, or where git cannot tell.
// The .gitignore files are taken from `rules_tree`, which is the work tree or a stand-in for it.
std::set<std::string> ignored_folders(const std::string& work_tree, const Strings& folders,
                                      const std::string& rules_tree);

}  // namespace keepup
