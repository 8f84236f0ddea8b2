// Two connected sockets, for tests that play both ends.
#pragma once

#include <sys/socket.h>

#include <array>

#include "base/fd.h"

namespace keepup {

struct SocketPair {
  Fd near;
  Fd far;
};

inline SocketPair socket_pair() {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {Fd(ends[0]), Fd(ends[1])};
}

}  // namespace keepup
