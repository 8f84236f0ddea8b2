// Adds to a profile what an agent's recipe asks for.
#pragma once

#include "profile/recipe.h"

namespace keepup {

// Its settings count as flags: the user chose the agent on the command line. Real flags are applied afterwards.
void apply_recipe(Profile& profile, std::shared_ptr<const Recipe> recipe, const Caller& caller);

// The variables of the agent's keys that the profile has routes for.
Strings routed_keys(const Profile& profile);

}  // namespace keepup
