#pragma once

#include <string>

namespace keepup::api {

// cpp-httplib bounds neither a request's size nor its time, and does not tell a handler which socket it serves. So
// keepup accepts each connection itself, and passes its one request on to the library.

// The header that is added to a request, so that its handler can find the client's socket.
constexpr const char* connection_header = "Keepup-Connection";

struct Connection {
  int client = -1;
  int library = -1;
  int stop_fd = -1;
  std::string id;  // the value of `connection_header`
};

// Returns when the reply has been sent, or the client has gone.
void pass_request(const Connection& connection);
// Answers with a status, such as "429 Too Many Requests", and no body.
void turn_away(int client, std::string_view status);

}  // namespace keepup::api
