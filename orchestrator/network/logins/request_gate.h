// The filter that puts each request to an opened host to the gate, as a request or as a push.
#pragma once

#include "network/destination.h"
#include "network/http/filter.h"
#include "network/logins/opened_hosts.h"

namespace keepup {

class RequestGate : public ProxyFilter {
 public:
  // What the requests of one connection share.
  struct Connection {
    const OpenedConnection& opened;
    const SandboxPlan& plan;
    const Caller& caller;
    const CurrentGate& gate;
    RequestNames& names;
    const Destination& by_name;
    const Destination& by_wildcard;
  };

  explicit RequestGate(const Connection& connection) : connection_(connection), gate_(connection.gate()) {}

  bool is_still_allowed() const override;
  void admit(HttpHead& request, RequestBody& body) override;
  void prepare(Outgoing& request) override;

 private:
  const Endpoint& endpoint() const { return connection_.opened.endpoint; }
  // Throws an Error for a request that the server could take for another. Otherwise resolves its dot segments.
  void make_plain(HttpHead& request) const;
  Crossing crossing_for(const HttpHead& request, const std::string& path, RequestBody& body) const;
  void admit_host(const PolicyMatch& match);
  void decide(Crossing crossing);
  void admit_push(const HttpHead& request, const std::string& path, RequestBody& body);
  void obey(const Crossing& crossing, const Decision& decision);

  const Connection& connection_;
  std::shared_ptr<Gate> gate_;
  std::vector<std::int64_t> grants_;
  bool is_named_exactly_ = false;
};

}  // namespace keepup
