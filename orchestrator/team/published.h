// Gives the profile loader a project's published profiles, each checked against the roster of who may sign them.
#pragma once

#include "profile/published.h"

namespace keepup {

// Every profile that a name can select: the built-in ones, the files of each layer, and the active versions.
std::vector<CatalogEntry> list_profiles(const Caller& caller);
PublishedProfiles published_profiles();

}  // namespace keepup
