// Serves the HTTP API's routes that start sandboxes, run commands and check calls. Each goes through the daemon.
// Thread-safe.
#pragma once

#include <mutex>
#include <set>

#include "api/http_server.h"
#include "base/json_fields.h"
#include "store/registry.h"
#include "wire/client_messages.h"

namespace keepup::api {

class Sandboxes {
 public:
  Sandboxes(wire::Invocation base, int stop_fd) : base_(std::move(base)), stop_fd_(stop_fd) {}
  Sandboxes(const Sandboxes&) = delete;
  Sandboxes& operator=(const Sandboxes&) = delete;
  // Takes down the sandboxes that it created.
  ~Sandboxes();

  std::vector<LiveSandbox> list() const;
  ApiReply create(const ApiRequest& request);
  ApiReply destroy(const std::string& name);
  ApiReply exec(const ApiRequest& request, const std::string& name);
  ApiReply cancel(const std::string& id);
  ApiReply check(const ApiRequest& request) const;

 private:
  // The sandbox of that name which this server created, else that of its own project, else the only one; else none.
  // With `folder`, the project is that folder's, and no other counts.
  std::optional<LiveSandbox> find(const std::string& name, const std::string& folder = {}) const;
  // `name` is that of a sandbox to make or use, or empty.
  wire::Launch launch_of(wire::Action action, const std::string& name, const Fields& fields) const;
  void stream_exec(const wire::Launch& launch, const std::string& input, int socket, const Send& send);

  const wire::Invocation base_;
  const int stop_fd_;
  mutable std::mutex mutex_;
  std::set<std::string> created_;  // the sandboxes' ids
  std::map<std::string, const Event*> execs_;
};

}  // namespace keepup::api
