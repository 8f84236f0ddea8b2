// Serves the HTTP API's routes for requests, answers and the log. They need only the database, and no daemon.
// Thread-safe.
#pragma once

#include "api/http_server.h"
#include "base/caller.h"
#include "store/database.h"

namespace keepup::api {

class Records {
 public:
  Records(const Caller& caller, int stop_fd)
      : database_(caller.folders.state, Database::Missing::create), caller_(caller), stop_fd_(stop_fd) {}

  ApiReply approvals(const ApiRequest& request);
  ApiReply resolve(const ApiRequest& request, const std::string& id);
  ApiReply log(const ApiRequest& request);
  // What is pending, then each new request, as server-sent events.
  ApiReply events(const ApiRequest& request);

 private:
  void stream_events(const std::string& thread, int socket, const Send& send);

  Database database_;
  const Caller caller_;
  const int stop_fd_;
};

}  // namespace keepup::api
