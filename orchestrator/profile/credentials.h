// Completes the credentials that a profile names, and holds each layer to what it may say about one.
#pragma once

#include "profile/profile.h"

namespace keepup {

// Throws when a project's file does more than name a credential, or define one whose secret is in a variable.
void check_project_credentials(const Profile& profile);
// Fills in each credential from the built-in one of its name, or else from one of the user's profiles. Then it allows
// their hosts, and hides the files that hold their secrets.
void complete_credentials(Profile& profile, const Caller& caller);

// The first setting that mentions the credential.
const Setting& credential_setting(const Profile& profile, const std::string& name);
// What an escalation says of a credential: its name and, if a project defined it, its variable and hosts.
std::string credential_subject(const Profile& profile, const std::string& name);
// What the sandbox has in place of the secret.
inline std::string stand_in_for(const std::string& name) { return cat("keepup-", name, "-stand-in"); }

}  // namespace keepup
