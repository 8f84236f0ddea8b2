#include "network/destination.h"

#include "base/files.h"
#include "rules/proxy.h"

namespace keepup {
namespace {

Endpoint endpoint_of(const std::string& url) {
  const UrlTarget target = url_target(url);
  return {normalize_host(target.host), target.port};
}

// The file of trusted certificates. libcurl's default suits only the system that it was built for, and keepup's
// packages take it to others.
std::string authorities_file(const Environment& caller) {
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (!variable(caller, name).empty()) return caller.at(name);
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem"}) {
    if (best_effort::exists(path)) return path;
  }
  return {};
}

}  // namespace

Destination::Destination(const std::string& url, const Profile& profile, const Environment& caller)
    : endpoint_(endpoint_of(url)),
      proxy_(proxy_for(endpoint_, url.starts_with("http:"), caller)),
      ca_file_(authorities_file(caller)) {
  if (const auto fixed = profile.host_addresses.find(endpoint_.host); fixed != profile.host_addresses.end())
    fixed_address_ =
        cat(endpoint_.text(), ':', contains(fixed->second, ':') ? cat('[', fixed->second, ']') : fixed->second);
}

void Destination::apply_to(HttpRequest& request) const {
  request.proxy = proxy_;
  request.ca_file = ca_file_;
  request.fixed_address = fixed_address_;
  request.may_connect = [this](const std::string& address) {
    return !proxy_.empty() || address_objection(endpoint_.host, address, true).empty();
  };
}

}  // namespace keepup
