#include "cli/selftest/servers.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "base/error.h"
#include "base/sockets.h"
#include "base/text.h"
#include "wire/ssh_format.h"

namespace keepup::cli {

TargetServers::TargetServers(std::string secret, const std::string& agent_path)
    : secret_(std::move(secret)),
      agent_(listen_unix(agent_path)),
      first_(listen_loopback(0)),
      second_(listen_loopback(0)),
      datagrams_(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port()), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (!first_ || !second_ || bind(datagrams_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw system_error("cannot listen on loopback");
  thread_ = std::thread([this] { serve(); });
}

TargetServers::~TargetServers() {
  stop_.set();
  thread_.join();
}

std::uint16_t TargetServers::port() const { return local_port(first_.get()); }
std::uint16_t TargetServers::other_port() const { return local_port(second_.get()); }

void TargetServers::answer_as_agent() const {
  const Fd client = accept_from(agent_.get());
  if (ssh::receive(client.get(), [&] { return wait_readable(client.get(), std::chrono::seconds(2)); })) {
    const std::string yes = ssh::sized(cat(ssh::success));
    send(client.get(), yes.data(), yes.size(), MSG_NOSIGNAL);
  }
}

void TargetServers::serve() const {
  std::array<pollfd, 5> waiting{{{stop_.fd(), POLLIN, 0},
                                 {datagrams_.get(), POLLIN, 0},
                                 {first_.get(), POLLIN, 0},
                                 {second_.get(), POLLIN, 0},
                                 {agent_.get(), POLLIN, 0}}};
  std::array<char, 4096> request;
  while (poll(waiting.data(), waiting.size(), -1) > 0 && waiting[0].revents == 0) {
    if (waiting[4].revents != 0) {
      answer_as_agent();
      continue;
    }
    if (waiting[1].revents != 0) {
      sockaddr peer{};
      socklen_t length = sizeof peer;
      if (recvfrom(datagrams_.get(), request.data(), request.size(), 0, &peer, &length) > 0)
        sendto(datagrams_.get(), "!", 1, 0, &peer, length);
      continue;
    }
    const Fd visitor = accept_from((waiting[2].revents != 0 ? first_ : second_).get());
    const ssize_t count = wait_readable(visitor.get(), std::chrono::seconds(2))
                              ? recv(visitor.get(), request.data(), request.size(), 0)
                              : 0;
    if (count <= 0) continue;
    const std::string_view asked(request.data(), static_cast<std::size_t>(count));
    const std::string reply = cat("HTTP/1.0 ", has_text(asked, secret_) ? "200 OK" : "401 Unauthorized", "\r\n\r\n",
                                  asked.starts_with("GET /secret ") ? secret_ : "");
    send(visitor.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
    // Closing with a body unread would reset the connection.
    shutdown(visitor.get(), SHUT_WR);
    while (wait_readable(visitor.get(), std::chrono::seconds(2)) &&
           recv(visitor.get(), request.data(), request.size(), 0) > 0) {
    }
  }
}

}  // namespace keepup::cli
