// Tells a fast-forward from a rewrite, which a push itself does not say, from objects that a sandbox may have forged.
#pragma once

#include <string>

namespace keepup {

enum class Ancestry { descends, diverges, unknown };

// How the commit `newer` stands to `older`, by a folder of git's objects. Git is run with none of that repository's
// settings, in a folder that is made for it in `scratch`. `descends` is given only when the commits' hashes bear it
// out.
Ancestry ancestry_of(const std::string& newer, const std::string& older, const std::string& objects,
                     const std::string& scratch);

}  // namespace keepup
