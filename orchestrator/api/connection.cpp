#include "api/connection.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/json_fields.h"
#include "base/units.h"

namespace keepup::api {
namespace {

constexpr std::size_t largest_head = std::size_t{64} << 10U;
constexpr Duration request_patience = std::chrono::seconds(10);
constexpr Duration reader_patience = std::chrono::minutes(5);

// Empty when the other end has closed, or has failed.
std::string receive(int socket) {
  std::array<char, 16384> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(recv(socket, buffer.data(), buffer.size(), 0));
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

// Sends as much as fits without waiting, and removes that from `bytes`. False when the other end has gone.
bool send_some(int socket, std::string& bytes) {
  const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent > 0) bytes.erase(0, static_cast<std::size_t>(sent));
  return sent >= 0 || errno == EAGAIN;
}

bool client_is_ready(const Connection& connection, short events, Clock::time_point deadline) {
  const Duration patience = std::chrono::ceil<Duration>(deadline - Clock::now());
  std::array<pollfd, 2> waiting{{{connection.client, events, 0}, {connection.stop_fd, POLLIN, 0}}};
  return patience.count() > 0 && poll(waiting.data(), waiting.size(), static_cast<int>(patience.count())) > 0 &&
         waiting[0].revents != 0;
}

// What has come by the time the head is whole, with the connection's header added. Empty when the head is too long,
// too slow or cut short.
std::string receive_head(const Connection& connection, Clock::time_point deadline) {
  std::string bytes;
  std::size_t end = std::string::npos;
  while ((end = bytes.find("\r\n\r\n")) == std::string::npos) {
    const bool goes_on = bytes.size() < largest_head && client_is_ready(connection, POLLIN, deadline);
    const std::string more = goes_on ? receive(connection.client) : "";
    if (more.empty()) return {};
    bytes += more;
  }
  std::string head;
  for (const std::string& line : split(bytes.substr(0, end + 2), '\n')) {
    // The library would obey these two by cutting or compressing the reply.
    if (!lower(line).starts_with("range:") && !lower(line).starts_with("accept-encoding:")) head += cat(line, '\n');
  }
  return cat(head, connection_header, ": ", connection.id, bytes.substr(end));
}

bool send_to_client(const Connection& connection, std::string bytes) {
  while (!bytes.empty()) {
    if (!client_is_ready(connection, POLLOUT, Clock::now() + reader_patience) || !send_some(connection.client, bytes))
      return false;
  }
  return true;
}

// A body that is late or too long is just not passed on, and the library answers that it was cut short.
void relay_exchange(const Connection& connection, std::string unsent, Clock::time_point deadline) {
  // Chunked framing can take as much room as the content.
  std::size_t allowance = 2 * largest_request;
  for (int stop_fd = connection.stop_fd;;) {
    std::array<pollfd, 3> waiting{
        {{connection.library, static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT), 0},
         {unsent.empty() && allowance > 0 ? connection.client : -1, POLLIN, 0},
         {stop_fd, POLLIN, 0}}};
    // Once the server is stopping, a handler has two seconds to finish its reply.
    if (TEMP_FAILURE_RETRY(poll(waiting.data(), waiting.size(), stop_fd < 0 ? 2000 : -1)) <= 0) return;
    if (waiting[2].revents != 0) stop_fd = -1;
    if ((waiting[0].revents & ~POLLOUT) != 0) {
      std::string reply = receive(connection.library);
      if (reply.empty() || !send_to_client(connection, std::move(reply))) return;
    } else if (waiting[0].revents != 0 && !send_some(connection.library, unsent)) {
      unsent.clear();
      allowance = 0;
    }
    if (waiting[1].revents != 0) {
      unsent = Clock::now() < deadline ? receive(connection.client) : "";
      allowance = unsent.empty() ? 0 : allowance - std::min(allowance, unsent.size());
    }
  }
}

// Closing with input unread would reset the connection, and the client could miss its 413.
void linger(const Connection& connection) {
  shutdown(connection.client, SHUT_WR);
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
  while (client_is_ready(connection, POLLIN, deadline) && !receive(connection.client).empty()) {
  }
}

}  // namespace

void pass_request(const Connection& connection) {
  const Clock::time_point deadline = Clock::now() + request_patience;
  std::string head = receive_head(connection, deadline);
  if (head.empty()) {
    turn_away(connection.client, "400 Bad Request");
  } else {
    relay_exchange(connection, std::move(head), deadline);
  }
  shutdown(connection.library, SHUT_RDWR);
  linger(connection);
}

void turn_away(int client, std::string_view status) {
  std::string reply = cat("HTTP/1.1 ", status, "\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
  send_some(client, reply);
}

}  // namespace keepup::api
