// Asks git which folders a project ignores.
#pragma once

#include "base/text.h"

namespace keepup {

// Those of `folders`, which are absolute and need not exist, that the work tree's own rules ignore and in which nothing
// is tracked. None outside a repository, or where git cannot tell.
std::set<std::string> ignored_folders(const std::string& work_tree, const Strings& folders);

}  // namespace keepup
