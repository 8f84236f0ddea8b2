// Passes one HTTP request from a client's socket on to cpp-httplib. That library bounds neither a request's size nor
// its time, and does not tell a handler which socket it serves, so keepup accepts each connection itself.
#pragma once

#include <string>
#include <string_view>

namespace keepup::api {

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
