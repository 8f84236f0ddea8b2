#include "guest/remote/await_ports.h"

#include <unistd.h>

#include "base/error.h"
#include "base/sockets.h"
#include "base/units.h"

namespace keepup::guest {

int await_ports(const Strings& words) {
  const auto deadline = Clock::now() + std::chrono::seconds(3);
  const auto dashes = std::ranges::find(words, "--");
  for (auto word = words.begin(); word != dashes; ++word) {
    for (const std::uint16_t port = parse_port(*word); !dial_loopback(port) && !dial_loopback(port, AF_INET6);) {
      if (Clock::now() > deadline) return 1;
      usleep(10'000);
    }
  }
  if (words.end() - dashes < 2) return 0;
  const Strings command(dashes + 1, words.end());
  execvp(command.front().c_str(), c_strings(command).data());
  throw system_error(cat("cannot run ", command.front()));
}

}  // namespace keepup::guest
