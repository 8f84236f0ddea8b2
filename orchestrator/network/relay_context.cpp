#include "network/relay_context.h"

#include <poll.h>

#include <array>

namespace keepup {

std::size_t RelayContext::take_egress(std::size_t wanted) {
  if (limit_ == 0) return wanted;
  const auto size = static_cast<std::int64_t>(wanted);
  return static_cast<std::size_t>(std::clamp<std::int64_t>(limit_ - sent_.fetch_add(size), 0, size));
}

bool RelayContext::wait_for(int fd, short events, int timeout_ms) const {
  std::array<pollfd, 2> waiting{{{fd, events, 0}, {stopped.fd(), POLLIN, 0}}};
  return poll(waiting.data(), waiting.size(), timeout_ms) > 0 && waiting[1].revents == 0;
}

}  // namespace keepup
