// Sorts the user's git settings by what becomes of them inside a sandbox.
#pragma once

#include <optional>

#include "git/config.h"

namespace keepup {

// True for a setting that holds a credential, or tells git how to fetch one. These stay outside.
bool concerns_credentials(const GitSetting& setting);
// True for a setting that turns web addresses into ssh's. Without a key, it would break even a public clone.
bool turns_to_ssh(const GitSetting& setting);
// True for a setting that starts or talks to a program on the host. Such settings stay outside too.
bool needs_the_host(const GitSetting& setting);
// Whether the setting turns signing on or off; nothing for any other setting.
std::optional<bool> asks_for_signing(const GitSetting& setting);
// True when the value is a file of data that git reads, such as a commit template. The file is copied in.
bool names_a_data_file(const GitSetting& setting);

// Added to the user's settings inside. A gc in the background would be killed with the sandbox, and a gc must not prune
// the worktrees that the sandbox cannot see.
constexpr const char* sandbox_git_settings =
    "[safe]\n\tdirectory = *\n[gc]\n\tautoDetach = false\n\tworktreePruneExpire = never\n";

}  // namespace keepup
