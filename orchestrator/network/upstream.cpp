#include "network/upstream.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <memory>

#include "base/error.h"
#include "base/units.h"

namespace keepup {
namespace {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses look_up(const std::string& host, std::uint16_t port, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(host.c_str(), cat(port).c_str(), &hints, &found);
  if (error != 0) throw Error(cat("cannot resolve ", host, ": ", gai_strerror(error)));
  return {found, freeaddrinfo};
}

Fd begin_connecting(const std::string& address, std::uint16_t port) {
  const Addresses parsed = look_up(address, port, AI_NUMERICHOST);
  Fd fd(socket(parsed->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (fd && connect(fd.get(), parsed->ai_addr, parsed->ai_addrlen) != 0 && errno != EINPROGRESS) fd.reset();
  return fd;
}

}  // namespace

Strings resolve_host(const std::string& host) {
  const Addresses found = look_up(host, 0, 0);
  Strings addresses;
  for (const addrinfo* entry = found.get(); entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      add_unique<std::string>(addresses, text.data());
    }
  }
  return addresses;
}

Upstream connect_upstream(const Strings& addresses, std::uint16_t port, const RelayContext& context) {
  const auto deadline = Clock::now() + std::chrono::seconds(30);
  std::vector<Upstream> attempts;
  int error = ETIMEDOUT;
  for (std::size_t next = 0; (next < addresses.size() || !attempts.empty()) && Clock::now() < deadline;) {
    if (next < addresses.size()) {
      const std::string& address = addresses[next++];
      Fd socket = begin_connecting(address, port);
      if (!socket) {
        error = errno;
        continue;
      }
      attempts.push_back({std::move(socket), address});
    }
    std::vector<pollfd> waiting;
    waiting.reserve(attempts.size() + 1);
    for (const Upstream& attempt : attempts) waiting.push_back({attempt.socket.get(), POLLOUT, 0});
    waiting.push_back({context.stopped.fd(), POLLIN, 0});
    if (poll(waiting.data(), waiting.size(), 250) > 0 && waiting.back().revents != 0) break;
    for (std::size_t i = 0; i < attempts.size(); ++i) {
      socklen_t length = sizeof error;
      if (waiting[i].revents == 0 || getsockopt(waiting[i].fd, SOL_SOCKET, SO_ERROR, &error, &length) != 0) continue;
      if (error == 0) return std::move(attempts[i]);
      attempts[i].socket.reset();
    }
    std::erase_if(attempts, [](const Upstream& attempt) { return !attempt.socket; });
  }
  throw Error(cat("cannot connect to ", join(addresses, " or "), " port ", port, ": ", errno_text(error)));
}

}  // namespace keepup
