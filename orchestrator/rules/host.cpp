#include "rules/host.h"

#include <arpa/inet.h>
#include <idn2.h>

#include <array>
#include <cctype>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace keepup {
namespace {

constexpr const char* host_forms = "write it like example.com, example.com:22, example.com:* or \"*.example.com\"";

std::string to_ascii(const std::string& host) {
  if (std::ranges::all_of(host, [](unsigned char byte) { return byte < 0x80; })) return lower(host);
  char* converted = nullptr;
  if (idn2_to_ascii_8z(host.c_str(), &converted, IDN2_NFC_INPUT | IDN2_NONTRANSITIONAL) != IDN2_OK) return {};
  std::string ascii = lower(converted);
  idn2_free(converted);
  return ascii;
}

bool is_host_name(const std::string& name) {
  if (name.size() > 253 || !only_has(name, "-_.")) return false;
  if (name.starts_with('.') || name.ends_with('.') || has_text(name, "..")) return false;
  // A resolver reads 0x7f.1 and 2130706433 as addresses, which would slip past a rule on the dotted form.
  in_addr address{};
  return inet_aton(name.c_str(), &address) == 0 || inet_pton(AF_INET, name.c_str(), &address) == 1;
}

void reject_url(std::string_view text) {
  const std::size_t scheme = text.find("://");
  if (scheme == std::string_view::npos && !contains(text, '/') && !contains(text, '@')) return;
  std::string_view host = scheme == std::string_view::npos ? text : text.substr(scheme + 3);
  host = host.substr(0, host.find_first_of("/?#"));
  host = host.substr(host.rfind('@') + 1);
  throw Error(cat("'", text, "' is a URL or a range, not a host"), cat("write just the host: ", host));
}

bool in_range(std::uint32_t address, std::uint32_t base, unsigned bits) { return (address ^ base) >> (32 - bits) == 0; }

AddressClass classify_v4(std::uint32_t address) {
  if (in_range(address, 0xa9fe0000, 16) || in_range(address, 0xe0000000, 3) || address == 0x646464c8) {
    return AddressClass::link_local;
  }
  constexpr std::array<std::pair<std::uint32_t, unsigned>, 8> ranges{{{0x00000000, 8},
                                                                      {0x0a000000, 8},
                                                                      {0x64400000, 10},
                                                                      {0x7f000000, 8},
                                                                      {0xac100000, 12},
                                                                      {0xc0000000, 24},
                                                                      {0xc0a80000, 16},
                                                                      {0xc6120000, 15}}};
  const bool inside =
      std::ranges::any_of(ranges, [&](auto range) { return in_range(address, range.first, range.second); });
  return inside ? AddressClass::private_range : AddressClass::global;
}

AddressClass classify_v6(const in6_addr& address) {
  std::array<std::uint32_t, 4> words{};
  std::memcpy(words.data(), &address, sizeof address);
  for (std::uint32_t& word : words) word = ntohl(word);
  const bool mapped = words[0] == 0 && words[1] == 0 && (words[2] == 0 || words[2] == 0xffff);
  const bool nat64 = words[0] == 0x0064ff9b;
  if (mapped || nat64) return classify_v4(words[3]);
  if (in_range(words[0], 0x20020000, 16)) return classify_v4(words[0] << 16U | words[1] >> 16U);
  if (in_range(words[0], 0xfe800000, 10) || in_range(words[0], 0xff000000, 8) || words[0] == 0xfd000ec2) {
    return AddressClass::link_local;
  }
  return in_range(words[0], 0x20000000, 3) ? AddressClass::global : AddressClass::private_range;
}

}  // namespace

std::string Endpoint::text() const { return cat(host, ':', port); }

std::string normalize_host(std::string_view host) {
  reject_url(host);
  std::string name = to_ascii(std::string(host));
  if (name.ends_with('.')) name.pop_back();
  if (!is_host_name(name)) throw Error(cat("'", host, "' is not a host name or IPv4 address"), host_forms);
  return name;
}

Endpoint parse_endpoint(std::string_view text) {
  reject_url(text);
  const std::size_t colon = text.rfind(':');
  return {normalize_host(text.substr(0, colon)),
          colon == std::string_view::npos ? std::uint16_t{443} : parse_port(text.substr(colon + 1))};
}

HostPattern::HostPattern(std::string_view text) {
  text = trim(text);
  reject_url(text);
  const std::size_t colon = text.rfind(':');
  const std::string_view host = text.substr(0, colon);
  host_ = host == "*" ? "*" : host.starts_with("*.") ? cat("*.", normalize_host(host.substr(2))) : normalize_host(host);
  if (colon == std::string_view::npos) return;
  any_port_ = text.substr(colon + 1) == "*";
  if (!any_port_) port_ = parse_port(text.substr(colon + 1));
}

bool HostPattern::matches(const Endpoint& endpoint) const {
  if (!any_port_ && (port_ ? *port_ != endpoint.port : endpoint.port != 80 && endpoint.port != 443)) return false;
  return is_wildcard() ? endpoint.host.ends_with(std::string_view(host_).substr(1)) : host_ == endpoint.host;
}

std::string HostPattern::text() const { return any_port_ ? cat(host_, ":*") : port_ ? cat(host_, ':', *port_) : host_; }

Strings texts_of(const std::vector<HostPattern>& patterns) {
  Strings texts;
  for (const HostPattern& pattern : patterns) texts.push_back(pattern.text());
  return texts;
}

bool any_matches(const std::vector<HostPattern>& patterns, const Endpoint& endpoint) {
  return std::ranges::any_of(patterns, [&](const HostPattern& host) { return host.matches(endpoint); });
}

std::optional<AddressClass> classify_address(const std::string& text) {
  if (in_addr v4{}; inet_pton(AF_INET, text.c_str(), &v4) == 1) return classify_v4(ntohl(v4.s_addr));
  if (in6_addr v6{}; inet_pton(AF_INET6, text.c_str(), &v6) == 1) return classify_v6(v6);
  return std::nullopt;
}

std::string address_objection(const std::string& host, const std::string& address, bool named_exactly) {
  const AddressClass kind = classify_address(address).value_or(AddressClass::link_local);
  if (kind == AddressClass::global || (named_exactly && host == address)) return {};
  if (kind == AddressClass::link_local) return cat(host, " resolves to the link-local address ", address);
  if (named_exactly) return {};
  return cat(host, " resolves to the private address ", address, ", which a wildcard does not cover");
}

}  // namespace keepup
