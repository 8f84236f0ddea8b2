// Sets up routing and redirection in the sandbox's own, empty network namespace. Debian has no static libmnl, so the
// few netlink messages are built here.
#pragma once

#include <cstdint>

#include "base/fd.h"

namespace keepup::guest {

// 198.18.0.1, from the range set aside for benchmarks. The resolver gives host names the addresses after it.
constexpr std::uint32_t own_address = 0xc6120001;

// Throws when the kernel refuses.
void remove_interface(unsigned index);

// Gives loopback `own_address` and routes every IPv4 address to it.
void route_everything_to_loopback();
// Redirects TCP for any address but the sandbox's own to that loopback port. Closing the returned socket stalls for
// milliseconds, so the caller keeps it.
Fd redirect_tcp_to(std::uint16_t port);

}  // namespace keepup::guest
