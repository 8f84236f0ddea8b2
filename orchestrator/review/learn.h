// Serves `keepup profile learn`: writes a profile from the log of one run.
#pragma once

#include "base/environment.h"
#include "base/json.h"
#include "store/database.h"

namespace keepup::review {

struct Learned {
  std::string workspace;
  Json profile;
  Strings notes;  // what no draft can allow, or the log cannot tell
};

// The narrowest profile under which the run would not have been stopped.
Learned learn_from(Database& database, const std::string& run, const Environment& environment);

}  // namespace keepup::review
