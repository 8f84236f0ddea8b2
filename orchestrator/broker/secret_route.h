#pragma once

#include "broker/sandbox_http.h"
#include "broker/upstream.h"
#include "gate/gate.h"

namespace keepup {

// One route of one sandbox: adds the real key to each request and keeps the budgets.
class SecretRoute {
 public:
  SecretRoute(std::string name, const Profile& profile, const Environment& caller);

  // `gate` gives the gate to log with, which can change while a connection is kept alive.
  Traffic serve(int socket, Wiring& wiring, const std::function<std::shared_ptr<Gate>()>& gate);
  const Endpoint& endpoint() const { return upstream_.endpoint(); }
  // The totals so far for the log; null if nothing has changed since the last call.
  Json take_usage();

 private:
  // Counts the request. Gives the budget that is spent, if one is.
  std::string admit();
  Ruling decide(Gate& gate);
  void forward(SandboxRequest& request, SandboxReply& reply, const Wiring& wiring, Traffic& traffic);

  std::string name_;
  Route route_;
  Upstream upstream_;
  std::string secret_;

  std::mutex mutex_;
  std::int64_t requests_ = 0;
  std::int64_t input_tokens_ = 0;
  std::int64_t cached_tokens_ = 0;  // a part of the input
  std::int64_t output_tokens_ = 0;
  double cost_ = 0;
  bool unreported_ = false;
};

}  // namespace keepup
