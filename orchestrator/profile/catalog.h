// Finds profiles by name among the project's, user's, system's and built-in files, and follows `extends`.
#pragma once

#include "base/caller.h"
#include "profile/profile.h"

namespace keepup {

struct CatalogEntry {
  std::string name;
  Layer layer;
  std::string path;
};

// The built-in profiles, then those in the files of each layer.
std::vector<CatalogEntry> list_profile_files(const Caller& caller);
using ListProfiles = std::vector<CatalogEntry> (*)(const Caller&);

// A profile's files, the base first. `reference` is a name or, with a slash or .yaml in it, a path from `folder`.
// No name is looked for in a layer above `highest`. An unknown name is an error that suggests one from `known`.
std::vector<Source> profile_chain(const std::string& reference, const std::string& folder, Layer highest,
                                  const Caller& caller, ListProfiles known = list_profile_files);
// Like `profile_chain`, starting from a file that has already been read.
std::vector<Source> chain_from(const Source& top, Layer highest, const Caller& caller);

Profile merge_chain(const std::vector<Source>& chain, const Caller& caller);

// False for a reference that is a path.
bool is_profile_name(const std::string& reference);
bool is_built_in_profile(const std::string& name);
bool has_profile(const std::string& name, Layer highest, const Caller& caller);

}  // namespace keepup
