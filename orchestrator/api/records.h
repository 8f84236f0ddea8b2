#pragma once

#include "api/http_server.h"
#include "profile/source.h"
#include "store/database.h"

namespace keepup::api {

// The routes that need only the database. Thread-safe.
class Records {
 public:
  Records(const Site& site, int stop_fd)
      : database_(site.folders.state, Database::Missing::create), site_(site), stop_fd_(stop_fd) {}

  ApiReply approvals(const ApiRequest& request);
  ApiReply resolve(const ApiRequest& request, const std::string& id);
  ApiReply log(const ApiRequest& request);
  // What is pending, then each new request, as server-sent events.
  ApiReply events(const ApiRequest& request);

 private:
  void stream_events(const std::string& thread, int socket, const Send& send);

  Database database_;
  const Site site_;
  const int stop_fd_;
};

}  // namespace keepup::api
