// Serves `keepup policy replay`: works out the prompts and denials that a past run would meet under another profile.
#pragma once

#include "profile/configuration.h"
#include "store/database.h"

namespace keepup {

struct Replayed {
  Crossing crossing;
  Effect effect;  // `ask` means a prompt
};

// How each distinct crossing that the run logged would be decided under another configuration. Grants are left out.
std::vector<Replayed> replay_run(Database& database, const std::string& run, const Configuration& config,
                                 const Policy& policy);

}  // namespace keepup
