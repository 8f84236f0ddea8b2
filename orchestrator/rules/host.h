// Parses host names and the patterns that rules match them with, and says which addresses a sandbox may not reach.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace keepup {

// Hosts are parsed here and not by libcurl, which keepup does not load: it would add milliseconds to every command.

// A normalized host name or IPv4 address, and a port.
struct Endpoint {
  std::string host;
  std::uint16_t port = 0;

  std::string text() const;
};

// Lower case, in ASCII (punycode) form, with no trailing dot. Throws on anything that is not a host.
std::string normalize_host(std::string_view host);
// "host:port", or "host" for port 443.
Endpoint parse_endpoint(std::string_view text);

// `example.com` (ports 80 and 443), `example.com:22`, `example.com:*`, `*.example.com` (not the apex), or `*`.
class HostPattern {
 public:
  HostPattern() = default;
  explicit HostPattern(std::string_view text);

  bool matches(const Endpoint& endpoint) const;
  bool is_wildcard() const { return host_.starts_with('*'); }
  const std::string& name() const { return host_; }
  // Nothing for the usual two, and for any.
  std::optional<std::uint16_t> port() const { return port_; }
  bool is_for_any_port() const { return any_port_; }
  std::string text() const;
  bool operator==(const HostPattern&) const = default;

 private:
  std::string host_;
  std::optional<std::uint16_t> port_;
  bool any_port_ = false;
};

Strings texts_of(const std::vector<HostPattern>& patterns);
inline bool is_loopback_name(std::string_view host) { return host == "localhost" || host == "127.0.0.1"; }
bool any_matches(const std::vector<HostPattern>& patterns, const Endpoint& endpoint);

enum class AddressClass { global, private_range, link_local };

// Nothing when `text` is not an IPv4 or IPv6 address. Loopback counts as private; so does an IPv6 form of a private
// IPv4 address. Cloud metadata services and multicast count as link-local.
std::optional<AddressClass> classify_address(const std::string& text);
// Why a connection for `host` may not go to `address`; empty when it may.
std::string address_objection(const std::string& host, const std::string& address, bool named_exactly);

}  // namespace keepup
