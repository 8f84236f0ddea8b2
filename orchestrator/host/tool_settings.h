// Copies into a sandbox the settings that the user's tools need to behave as they do outside, less any secret.
#pragma once

#include "host/packages.h"

namespace keepup {

// What shims such as mise's and pyenv's need in order to pick the same version as outside.
void carry_version_choices(Borrower& borrower, PackageFinder& packages);
// The certificate authorities that the caller's variables name.
void carry_authorities(Borrower& borrower);
void carry_terminal_description(Borrower& borrower);
// pnpm refuses a project that was installed from another store, and would choose another inside.
void carry_pnpm_store(Borrower& borrower, const PackageFinder& packages);

}  // namespace keepup
