// Finds what would keep an installed hook from fencing an agent, or the user's own rules from applying.
#pragma once

#include "profile/recipe.h"

namespace keepup::agents {

struct HookFault {
  bool is_fatal = false;
  std::string what;  // empty when there is none
  std::string remedy;
};

HookFault find_hook_fault(const Recipe& recipe, const Caller& caller);

}  // namespace keepup::agents
