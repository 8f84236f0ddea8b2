#include "client/inheritance.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

namespace keepup {

wire::Inheritance own_inheritance() {
  wire::Inheritance own{.umask = umask(0)};
  umask(own.umask);
  for (unsigned resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(static_cast<__rlimit_resource>(resource), &limit);
    own.limits.push_back({limit.rlim_cur, limit.rlim_max});
  }
  return own;
}

bool exceeds(const wire::Inheritance& caller, const wire::Inheritance& daemon) {
  for (std::size_t i = 0; i < std::min(caller.limits.size(), daemon.limits.size()); ++i) {
    if (caller.limits[i].hard > daemon.limits[i].hard) return true;
  }
  return false;
}

}  // namespace keepup
