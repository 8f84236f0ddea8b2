#pragma once

#include "profile/source.h"
#include "rules/git_files.h"

// The remotes that branches followed until a sandbox unset them. A command may unset an upstream, and give one to a
// branch that has none, so without this record it could send a branch's next push elsewhere in two unasked steps.
namespace keepup {

// `config` is the path of a repository's config file. Both throw when the record cannot be reached.
void remember_upstreams(const std::string& config, const std::vector<GitSetting>& unset, const Site& site);
// Those of `added` whose branch followed another remote.
std::vector<GitSetting> redirected_upstreams(const std::string& config, std::vector<GitSetting> added,
                                             const Site& site);

}  // namespace keepup
