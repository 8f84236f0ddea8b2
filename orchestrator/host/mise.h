// Reads the settings of mise, a manager of tool versions.
#pragma once

#include <string>

namespace keepup {

// The parts of a mise configuration that choose versions. The rest may hold secrets, as `[env]` often does.
std::string mise_versions(const std::string& toml);

}  // namespace keepup
