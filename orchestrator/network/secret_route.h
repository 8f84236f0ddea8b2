// A route lets a sandbox call an API whose key stays outside. The sandbox sends a stand-in to a loopback port, and the
// proxy puts the real key in its place.
#pragma once

#include "gate/gate.h"
#include "network/destination.h"
#include "network/logins/scrubber.h"
#include "network/relay_context.h"
#include "network/route_budget.h"

namespace keepup {

// One route of one sandbox. Thread-safe.
class SecretRoute {
 public:
  SecretRoute(std::string name, const Profile& profile, const Environment& caller);

  Traffic serve(int socket, RelayContext& context, const CurrentGate& gate);
  const Endpoint& endpoint() const { return upstream_.endpoint(); }
  std::optional<RouteEvent> take_usage() { return budget_.take_usage(); }

 private:
  // A request is counted only when it `is_new`.
  Decision decide(Gate& gate, bool is_new);

  std::string name_;
  Route route_;
  Destination upstream_;
  std::string secret_;
  std::shared_ptr<const SecretSpellings> spellings_;
  RouteBudget budget_;
};

}  // namespace keepup
