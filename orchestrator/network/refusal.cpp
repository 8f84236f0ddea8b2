#include "network/refusal.h"

#include <sys/socket.h>

#include <array>

#include "base/fd.h"
#include "base/sockets.h"
#include "base/text.h"
#include "base/units.h"
#include "gate/advice.h"

namespace keepup {
namespace {

// How long a client has to speak first, and then to take the reply.
constexpr Duration client_patience(500);

// The method of a request that has begun to arrive; empty for another protocol.
std::string http_method(int socket) {
  std::array<char, 16> opening{};
  if (!wait_readable(socket, client_patience) ||
      recv(socket, opening.data(), opening.size() - 1, MSG_PEEK | MSG_DONTWAIT) <= 0)
    return {};
  for (const char* method : {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT"}) {
    if (std::string_view(opening.data()).starts_with(cat(method, ' '))) return method;
  }
  return {};
}

}  // namespace

std::string explain_refusal(Gate& gate, const Crossing& crossing, const Decision& decision, const SandboxPlan& plan) {
  const DecidedCrossing denial{gate.log().stored_form(crossing), decision};
  return gate.log().redact(join(explain_inside(denial, setting_of(plan)), "\n"));
}

void refuse_connection(int socket, const std::string& why) {
  const std::string method = http_method(socket);
  if (method.empty()) return reset_on_close(socket);
  const std::string body = cat(why, '\n');
  const std::string reply =
      cat("HTTP/1.1 403 Forbidden by keepup\r\nContent-Type: text/plain; charset=utf-8\r\nConnection: "
          "close\r\nContent-Length: ",
          body.size(), "\r\n\r\n", method == "HEAD" ? "" : body);
  send(socket, reply.data(), reply.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  shutdown(socket, SHUT_WR);
  // Closing with the request unread would reset the connection, and the reply could be lost.
  std::array<char, 16384> unread;
  for (const auto deadline = Clock::now() + client_patience; Clock::now() < deadline;) {
    if (!wait_readable(socket, client_patience) || recv(socket, unread.data(), unread.size(), MSG_DONTWAIT) <= 0) break;
  }
}

}  // namespace keepup
