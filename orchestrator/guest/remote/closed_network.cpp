#include "guest/remote/closed_network.h"

#include <ifaddrs.h>
#include <net/if.h>

#include <map>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "guest/netlink.h"

namespace keepup::guest {
namespace {

// Some kernels give each namespace tunnel devices that are down, and cannot be removed. Nothing inside has the
// capability to bring one up.
std::map<std::string, unsigned> interfaces_that_are_up() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw system_error("cannot list the network's interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::map<std::string, unsigned> found;
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    if ((one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) found[one->ifa_name] = if_nametoindex(one->ifa_name);
  }
  return found;
}

}  // namespace

void close_network() {
  for (const auto& interface : interfaces_that_are_up()) remove_interface(interface.second);
  if (const auto left = interfaces_that_are_up(); !left.empty())
    throw Error(cat("the network is not closed: the interface ", left.begin()->first, " is still up"));
}

}  // namespace keepup::guest
