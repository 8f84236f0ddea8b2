#include "workspace/history/guarded_paths.h"

#include "base/error.h"
#include "base/path.h"
#include "rules/protected_names.h"

namespace keepup {

std::set<std::string> guarded_paths(const SandboxPlan& plan, const TreeIndex& index) {
  std::set<std::string> paths(plan.host.guarded_paths.begin(), plan.host.guarded_paths.end());
  paths.insert(plan.host.protected_paths.begin(), plan.host.protected_paths.end());
  std::set<std::string> unfollowed = index.symlinks();
  const auto follow_if_protected = [&](const std::string& key) {
    const std::string path = path_for(key, plan.workspace);
    if (protected_part(key).empty() && !is_under_any(path, paths)) return false;
    Strings places;
    try {
      places.push_back(follow_links(path, &places));
    } catch (const Error&) {
      // The user's own programs cannot follow it any further either.
    }
    std::ranges::copy_if(places, std::inserter(paths, paths.end()),
                         [&](const std::string& place) { return is_beneath(place, plan.workspace); });
    return true;
  };
  // A folder that one leads to may hold more.
  while (std::erase_if(unfollowed, follow_if_protected) > 0) {
  }
  return paths;
}

}  // namespace keepup
