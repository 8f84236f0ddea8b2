#pragma once

#include "profile/configuration.h"
#include "store/database.h"

namespace keepup {

struct Replayed {
  Crossing crossing;
  Decision decision;  // `ask` means a prompt
};

// What each distinct crossing that the run logged would cost under another configuration. Grants are left out.
std::vector<Replayed> replay_run(Database& database, const std::string& run, const Configuration& config,
                                 const Policy& policy);

}  // namespace keepup
