// Makes git behave inside a sandbox as the user has set it up outside.
#pragma once

#include "host/packages.h"

namespace keepup {

// Copies the user's git configuration into the private home, file by file, so that git itself weighs each conditional
// include. What concerns credentials is left out. The hooks, programs and files that the rest names are borrowed.
void carry_git_settings(Borrower& borrower, PackageFinder& packages);

}  // namespace keepup
