// Lets the loader find published profiles without depending on the records and signatures in team/.
// The published version that a profile's name stands for, in place of the draft file of that name.
#pragma once

#include "profile/catalog.h"

namespace keepup {

struct ActiveVersion {
  std::string problem;  // why its record is not sound; the rest is then empty
  std::string id;
  std::vector<Source> chain;
  bool vouched = false;  // signed by someone with the role for it or, where there is no roster, made on this machine
  // True for a policy file that the version holds word for word.
  std::function<bool(const Source&)> holds_policy;
};

struct PublishedProfiles {
  // Nothing when no version of that name has been activated.
  std::function<std::optional<ActiveVersion>(const Caller&, const std::string& name)> find_active;
  // Every profile that a name can select, the published ones included.
  ListProfiles list = list_profile_files;
};

}  // namespace keepup
