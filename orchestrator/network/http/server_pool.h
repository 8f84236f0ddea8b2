// Spares a sandbox's new connection the wait for a second handshake, the one with the server. Thread-safe.
#pragma once

#include <list>
#include <mutex>

#include "network/destination.h"

namespace keepup {

class ServerPool {
 public:
  // One that an earlier client has left, or else a new one, which is made while the client shakes hands.
  ComingConnection take(const Destination& destination, const RelayContext& context);
  void keep(std::unique_ptr<ServerConnection> server);

 private:
  std::mutex mutex_;
  std::list<std::pair<Clock::time_point, std::unique_ptr<ServerConnection>>> idle_;  // newest first
};

}  // namespace keepup
