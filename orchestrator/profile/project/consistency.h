// Checks that a profile's set-up, private directories and services make sense together. Each check throws an error with
// the place.
#pragma once

#include "profile/profile.h"

namespace keepup {

void check_setup(const Profile& profile);
void check_services(const Profile& profile);

// "FILE:LINE:COLUMN: the service 'NAME'", to start an error with.
std::string about_service(const Profile& profile, const std::string& name);

}  // namespace keepup
