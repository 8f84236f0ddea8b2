#pragma once

#include "profile/profile.h"

// Finds profiles by name in the layers and follows `extends`.
namespace keepup {

struct CatalogEntry {
  std::string name;
  Layer layer;
  std::string path;
};

// Every profile that a name can select, built-in ones first.
std::vector<CatalogEntry> list_profiles(const Site& site);

// A profile's files, the base first. `reference` is a name or, with a slash or .yaml in it, a path from `folder`.
// No name is looked for in a layer above `highest`.
std::vector<Source> profile_chain(const std::string& reference, const std::string& folder, Layer highest,
                                  const Site& site);
// The same, from a file that has been read.
std::vector<Source> chain_from(const Source& top, Layer highest, const Site& site);

Profile merge_chain(const std::vector<Source>& chain, const Site& site);

// False for a reference that is a path.
bool is_profile_name(const std::string& reference);
bool is_built_in_profile(const std::string& name);
bool has_profile(const std::string& name, Layer highest, const Site& site);

}  // namespace keepup
