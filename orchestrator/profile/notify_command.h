// Prepares the programs that tell a user of a request. They run on the host at a sandbox's prompting, so none of them
// may come from where a sandbox writes.
#pragma once

#include "base/subprocess.h"
#include "profile/configuration.h"

namespace keepup {

// `words` with its program found, in the caller's environment less the unsafe parts of PATH. Throws when there is no
// such program, or a sandbox could have written it.
Subprocess notify_process(Strings words, const Caller& caller, const Strings& writable);

}  // namespace keepup
