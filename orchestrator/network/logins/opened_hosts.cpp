#include "network/logins/opened_hosts.h"

#include <sys/socket.h>

#include "network/http/proxy.h"
#include "network/logins/credential_swap.h"
#include "network/logins/request_gate.h"
#include "network/logins/secret_scrub.h"
#include "network/tls/trust.h"

namespace keepup {
namespace {

std::string explain_handshake(const std::string& failure) {
  if (has_text(failure, "no application protocol"))
    return "the client speaks only HTTP/2, as gRPC does, and where TLS is opened keepup carries HTTP/1.1";
  return cat("TLS is opened for this host, and the client gave up (", failure,
             "); it may not trust the certificates in $SSL_CERT_FILE");
}

}  // namespace

bool RequestNames::has_room_for(const std::string& target) {
  constexpr std::size_t most_bytes = std::size_t{16} << 20U;
  constexpr std::size_t rest_of_a_record = 400;
  const std::size_t hash = std::hash<std::string>{}(target);
  const std::lock_guard lock(mutex_);
  if (bytes_ < most_bytes && seen_.insert(hash).second) bytes_ += 2 * target.size() + rest_of_a_record;
  return seen_.contains(hash);
}

bool OpenedHosts::has(const Endpoint& endpoint, const Policy& policy) const {
  // A rule may be newer than a named sandbox.
  return plan_.profile.network == NetworkMode::gated &&
         (any_matches(plan_.profile.opened_hosts, endpoint) || any_matches(policy.request_hosts(), endpoint));
}

Authority& OpenedHosts::authority() {
  std::call_once(making_, [&] { authority_ = std::make_unique<Authority>(); });
  return *authority_;
}

void OpenedHosts::share_trust(const HostPath& folder) {
  if (!plan_.trust_files.empty()) write_trust_files(plan_, authority().certificate_pem(), folder);
}

Traffic OpenedHosts::serve(int socket, const OpenedConnection& opened, RelayContext& context) {
  constexpr char tls_handshake = 0x16;
  const Endpoint& endpoint = opened.endpoint;
  char opening = 0;
  if (!context.wait_for(socket, POLLIN) || recv(socket, &opening, 1, MSG_PEEK | MSG_DONTWAIT) <= 0) return {};
  const bool is_encrypted = opening == tls_handshake;

  const auto destination = [&](Destination::Naming naming) {
    return Destination(endpoint, is_encrypted ? Destination::Scheme::https : Destination::Scheme::http,
                       opened.is_host_port ? Destination::Naming::host_port : naming, plan_.profile,
                       caller_.environment);
  };
  const Destination by_name = destination(Destination::Naming::exact);
  const Destination by_wildcard = destination(Destination::Naming::wildcard);
  // Only a host that has been allowed is called ahead of the request.
  ComingConnection first = is_encrypted && !opened.is_host_undecided
                               ? pool_.take(opened.admit_host() ? by_name : by_wildcard, context)
                               : ComingConnection();
  Stream client(socket, context);
  if (const std::string failure = is_encrypted ? client.shake_hands(authority().session_as(endpoint.host)) : "";
      !failure.empty())
    return {.failure = explain_handshake(failure)};

  const RequestGate::Connection connection{opened, plan_, caller_, gate_, names_, by_name, by_wildcard};
  const auto make_filters = [&] {
    ProxyFilters filters = proxy_filters(RequestGate(connection));
    for (const auto& [name, credential] : plan_.profile.credentials) {
      if (any_matches(credential.hosts, endpoint))
        filters.push_back(std::make_unique<CredentialSwap>(*keyring_, name, credential, is_encrypted, context));
    }
    if (filters.size() > 1) filters.push_back(std::make_unique<SecretScrub>([this] { return keyring_->spellings(); }));
    return filters;
  };
  const auto on_objection = [&](const std::string& reason) {
    gate_()->record_decision(network_crossing(endpoint), {false, DecidedBy::fence, reason});
  };
  return proxy_http(client, context, {by_wildcard, make_filters, ErrorForm::as_asked, on_objection, &pool_, &first});
}

}  // namespace keepup
