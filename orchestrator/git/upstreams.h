// Remembers which remote each branch followed before a sandbox unset its upstream. Unsetting an upstream needs no
// approval, and nor does setting a first one, so without this record the two steps could redirect the user's next push.
#pragma once

#include "base/caller.h"
#include "git/config.h"

namespace keepup {

// `config` is the path of a repository's config file. Both functions throw when the record cannot be read or written.
void remember_upstreams(const std::string& config, const std::vector<GitSetting>& unset, const Caller& caller);
// The settings in `added` whose branch followed another remote before.
std::vector<GitSetting> redirected_upstreams(const std::string& config, std::vector<GitSetting> added,
                                             const Caller& caller);

}  // namespace keepup
