// Adds what a devcontainer.json describes to a profile. What the profile or a flag has set stays as it is.
#pragma once

#include "profile/project/compose.h"

namespace keepup {

// Reads the file that the profile names, or finds it.
void apply_devcontainer(ProjectFiles& files);
void apply_devcontainer(const yaml::Node& document, const std::string& folder, ProjectFiles& files);

// The first that exists of the two usual files; else those in the folders beneath .devcontainer.
Strings find_devcontainer_files(const std::string& workspace);

}  // namespace keepup
