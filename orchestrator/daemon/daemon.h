// Holds all that the daemon's requests share. `serve_request` hands each request only the parts that it needs.
#pragma once

#include "base/first_times.h"
#include "daemon/client.h"
#include "daemon/notifier.h"
#include "daemon/open_waiters.h"
#include "daemon/sandbox_registry.h"
#include "daemon/state_folder.h"
#include "daemon/supply.h"

namespace keepup {

// The clients that have asked the daemon to stop. They are answered on destruction. Thread-safe.
class StopRequests {
 public:
  ~StopRequests() {
    for (const auto& client : clients_) client->link().send(wire::Finished{});
  }

  void add(std::shared_ptr<Client> client) {
    const std::lock_guard lock(mutex_);
    clients_.push_back(std::move(client));
    requested_.set();
  }
  // Readable once a client has asked.
  int fd() const { return requested_.fd(); }

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<Client>> clients_;
  Event requested_;
};

// Destroyed from the bottom up, so `keepup daemon stop` returns only when the containers are gone and the database
// is closed.
struct Daemon {
  explicit Daemon(std::string state_folder) : state(std::move(state_folder)) {}

  StopRequests stop_requests;
  StateFolder state;
  Notifier notifier;
  Supply supply{state};
  Histories histories{state.path()};
  SandboxRegistry sandboxes{state};
  OpenWaiters waiters;
  FirstTimes warnings;  // those that are given once in a daemon's life
};

}  // namespace keepup
