// Reads Compose files, and adds the services that are to be started to a profile.
#pragma once

#include "profile/project/compose_service.h"

namespace keepup {

using ComposeServices = std::map<std::string, ComposeService>;

// Later files override earlier ones, and paths start at the first one's folder. `main` is the service that stands for
// the sandbox itself, if any does.
ComposeServices read_compose(const Strings& paths, ProjectFiles& files, const std::string& main = {});
ComposeServices parse_compose(const std::vector<yaml::Node>& documents, const std::string& folder, ProjectFiles& files,
                              const std::string& main = {});

// Adds the `wanted` ones, or else all that are in no profile of Compose's, with those that they depend on. A service of
// the profile's own takes the place of one with its name.
void add_services(const ComposeServices& all, ProjectFiles& files, const std::optional<Strings>& wanted = {});

// The usual file in that folder; empty if there is none.
std::string find_compose_file(const std::string& folder);

}  // namespace keepup
