// Sets a profile's keys from files and from flags, through one table of all the keys.
#pragma once

#include "base/caller.h"
#include "profile/profile.h"
#include "wire/client_messages.h"

namespace keepup {

// Lists add to what `profile` has; other values replace it. `extends` is left to the caller.
void apply_file(Profile& profile, const Source& source, const yaml::Node& root, const Caller& caller);
// Relative paths are taken from `folder`.
void apply_flag(Profile& profile, const wire::Override& flag, const Caller& caller, const std::string& folder);
void apply_flags(Profile& profile, const std::vector<wire::Override>& flags, const Caller& caller,
                 const std::string& folder);
// One pattern, or those of a named set such as "@pypi".
std::vector<HostPattern> parse_hosts(const std::string& text);

// True for a key that each command of a sandbox that is up may set for itself.
inline bool is_key_of_one_command(const std::string& key) {
  return contains(std::array{"env", "env.files", "cwd", "limits.timeout", "wait"}, key);
}

}  // namespace keepup
