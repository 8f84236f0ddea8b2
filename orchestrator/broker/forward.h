#pragma once

#include "broker/sandbox_http.h"
#include "engine/http.h"

namespace keepup {

// The request that passes `request` on to `base_url` and streams the answer into `reply`. It refers to both.
HttpRequest forwarding(const SandboxRequest& request, const std::string& base_url, SandboxReply& reply,
                       const Wiring& wiring);
// Charges the request to the egress limit and to `traffic`. False, having refused it, when the limit is reached.
bool charge_request(const SandboxRequest& request, SandboxReply& reply, Wiring& wiring, Traffic& traffic);
void finish_reply(const HttpResponse& response, SandboxReply& reply);

// Serves plain HTTP for `base_url` through a proxy that refuses to tunnel to it, as most do for port 80.
Traffic forward_through_proxy(int socket, const std::string& base_url, const std::string& proxy, Wiring& wiring,
                              const std::function<bool()>& still_allowed);

}  // namespace keepup
