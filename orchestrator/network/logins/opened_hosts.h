// Serves one sandbox's connections to opened hosts: those with a credential or a `request` rule. For these alone, the
// daemon ends TLS and reads each request. Thread-safe.
#pragma once

#include <unordered_set>

#include "gate/gate.h"
#include "network/http/server_pool.h"
#include "network/logins/keyring.h"
#include "network/relay_context.h"
#include "network/tls/authority.h"
#include "plan/plan.h"

namespace keepup {

struct OpenedConnection {
  Endpoint endpoint;
  bool is_host_port = false;
  // The host itself has not been allowed. A request that a rule allows for it needs no more.
  bool is_host_undecided = false;
  // Decides the host if that is still to do, and throws a Refusal. True if it was allowed by its exact name.
  std::function<bool()> admit_host;
  std::function<bool()> is_still_allowed;
};

// Limits what allowed requests can add to the log, as a sandbox can make any number of different ones.
class RequestNames {
 public:
  // False for a new target once there have been too many.
  bool has_room_for(const std::string& target);

 private:
  std::mutex mutex_;
  std::unordered_set<std::size_t> seen_;
  std::size_t bytes_ = 0;
};

class OpenedHosts {
 public:
  // `keyring` is null when the profile has no credential.
  OpenedHosts(const SandboxPlan& plan, const Caller& caller, Keyring* keyring, const CurrentGate& gate)
      : plan_(plan), caller_(caller), keyring_(keyring), gate_(gate) {}

  bool has(const Endpoint& endpoint, const Policy& policy) const;
  // Gives the sandbox the certificates to trust, if its plan has any. Call it before the first command.
  void share_trust(const HostPath& folder);
  Traffic serve(int socket, const OpenedConnection& opened, RelayContext& context);

 private:
  Authority& authority();

  const SandboxPlan& plan_;
  const Caller& caller_;
  Keyring* keyring_;
  const CurrentGate& gate_;
  RequestNames names_;
  ServerPool pool_;
  std::once_flag making_;
  std::unique_ptr<Authority> authority_;
};

}  // namespace keepup
