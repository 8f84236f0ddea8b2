// Copies into a sandbox what ssh needs to find and recognise the user's hosts: aliases, known hosts and public keys.
#pragma once

#include "host/borrower.h"

namespace keepup {

// No private key goes in, and no setting that runs a program or could hold a secret.
void carry_ssh_settings(Borrower& borrower);

}  // namespace keepup
