// Compares two versions of a git configuration file, to find the changes that could make the host's git run a program
// or send work elsewhere.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "git/config.h"

namespace keepup {

// How two versions of a config file differ, less what is known to be harmless. A setting that is gone has the value
// "(unset)". A change that is not about one setting has a key in parentheses, and the new text's digest as its value.
std::vector<GitSetting> risky_git_changes(std::string_view before, std::string_view after);
// The remotes, upstreams and submodule addresses that one of two versions has and the other lacks.
std::vector<GitSetting> changed_addresses(std::string_view before, std::string_view after);
// Each `branch.NAME.remote` in `config` whose branch has no upstream in `other`.
std::vector<GitSetting> upstreams_only_in(std::string_view config, std::string_view other);

}  // namespace keepup
