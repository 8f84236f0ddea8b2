#include "base/caller.h"

#include "base/files.h"
#include "base/path.h"

namespace keepup {

bool Caller::in_workspace(const std::string& path) const {
  for (std::string part = path; part != "/"; part = parent_of(part)) {
    if (is_within(best_effort::real_path(part).value_or(part), workspace)) return true;
  }
  return false;
}

}  // namespace keepup
