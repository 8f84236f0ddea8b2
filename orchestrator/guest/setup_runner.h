// Runs the steps of a project's set-up. This is an ordinary command of its sandbox, and has no more rights than any
// other.
#pragma once

#include "wire/setup_arguments.h"

namespace keepup::guest {

// Stops at the first step that fails, and gives its status. After the last one, it keeps `home` unless that is empty.
int run_setup_steps(const std::string& home, const wire::SetupSteps& steps);

}  // namespace keepup::guest
