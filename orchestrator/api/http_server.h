// Runs the HTTP server behind `keepup serve`, and checks who is calling. It serves the user's own programs, never
// sandboxed code.
#pragma once

#include <functional>
#include <map>

#include "base/fd.h"
#include "base/json.h"

namespace keepup::api {

struct ApiRequest {
  std::string method;
  Strings path;  // its segments, decoded
  std::map<std::string, std::string> query;
  std::string body;
  int socket = -1;  // POLLRDHUP on it means that the client has gone
};

// False once the client has gone.
using Send = std::function<bool(std::string_view)>;

struct ApiReply {
  int status = 200;
  Json body;
  // In place of `body`: called after the head is sent, and may take as long as it likes.
  std::function<void(const Send&)> stream;
  std::string stream_type;
};

ApiReply failure_reply(int status, const std::exception& error);

struct HttpSettings {
  Fd listener;
  std::string token;  // set for TCP; a unix socket's peer must be this user
  int stop_fd = -1;
};

// Serves each connection on a thread of its own until `stop_fd` is readable. What `handle` throws is a 400.
void serve_api_requests(const HttpSettings& settings, const std::function<ApiReply(const ApiRequest&)>& handle);

}  // namespace keepup::api
