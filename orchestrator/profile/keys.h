#pragma once

#include "profile/profile.h"
#include "wire/client_messages.h"

// The keys of a profile. A file and a flag set them through the same table.
namespace keepup {

// Lists add to what `profile` has; other values replace it. `extends` is left to the caller.
void apply_file(Profile& profile, const Source& source, const yaml::Node& root, const Site& site);
// Relative paths are taken from `folder`.
void apply_flag(Profile& profile, const wire::Override& flag, const Site& site, const std::string& folder);
void apply_flags(Profile& profile, const std::vector<wire::Override>& flags, const Site& site,
                 const std::string& folder);
// One pattern, or those of a named set such as "@pypi".
std::vector<HostPattern> parse_hosts(const std::string& text);

}  // namespace keepup
