// Stands in for gpg, gpgsm or ssh-keygen when git signs. An agent is sent only a hash, so this sends the daemon the
// commit or tag itself, which a person can then be shown.
#pragma once

#include "base/text.h"

namespace keepup::guest {

// `arguments` are those that git gives the real program for this format. Anything but signing is passed on to that one.
int sign_for_git(const std::string& format, Strings arguments);

}  // namespace keepup::guest
