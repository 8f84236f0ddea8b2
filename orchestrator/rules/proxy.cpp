#include "rules/proxy.h"

#include <arpa/inet.h>

namespace keepup {
namespace {

std::string either_case(const Environment& environment, const char* lower_name, const char* upper_name) {
  return environment.contains(lower_name) ? environment.at(lower_name) : variable(environment, upper_name);
}

bool in_block(const std::string& host, const std::string& block) {
  const std::size_t slash = block.find('/');
  const std::int64_t bits = parse_integer(block.substr(slash + 1)).value_or(-1);
  in_addr address{};
  in_addr base{};
  return bits >= 0 && bits <= 32 && inet_pton(AF_INET, host.c_str(), &address) == 1 &&
         inet_pton(AF_INET, block.substr(0, slash).c_str(), &base) == 1 &&
         std::uint64_t{ntohl(address.s_addr ^ base.s_addr)} >> (32 - bits) == 0;
}

bool exempts(std::string entry, const Endpoint& endpoint) {
  if (entry == "*") return true;
  if (contains(entry, '/')) return in_block(endpoint.host, entry);
  if (const std::string port = cat(':', endpoint.port); entry.ends_with(port)) entry.resize(entry.size() - port.size());
  entry.erase(0, entry.find_first_not_of("*."));
  return endpoint.host == entry || endpoint.host.ends_with(cat('.', entry));
}

}  // namespace

std::string proxy_for(const Endpoint& endpoint, bool plain_http, const Environment& environment) {
  for (const std::string& entry :
       split(replace_all(lower(either_case(environment, "no_proxy", "NO_PROXY")), " ", ","), ',')) {
    if (exempts(entry, endpoint)) return {};
  }
  const std::string http = either_case(environment, "http_proxy", "HTTP_PROXY");
  const std::string https = either_case(environment, "https_proxy", "HTTPS_PROXY");
  // On any other port the protocol is unknown, and either proxy is better than going round both.
  const bool usual_port = endpoint.port == 80 || endpoint.port == 443;
  for (const std::string& proxy : {plain_http ? http : https, either_case(environment, "all_proxy", "ALL_PROXY"),
                                   usual_port   ? ""
                                   : plain_http ? https
                                                : http}) {
    if (!proxy.empty()) return proxy;
  }
  return {};
}

}  // namespace keepup
