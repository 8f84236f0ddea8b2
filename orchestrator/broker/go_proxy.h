#pragma once

#include "broker/sandbox_http.h"
#include "broker/upstream.h"
#include "gate/gate.h"

namespace keepup {

// Go's module proxy redirects large archives to one bucket on Google's storage host. A sandbox that could connect to
// that host could reach every bucket, and upload to its author's. So GOPROXY leads here, and the daemon follows that
// one redirect itself.
class GoProxy {
 public:
  GoProxy(const Profile& profile, const Environment& caller);

  Traffic serve(int socket, Wiring& wiring, const std::function<std::shared_ptr<Gate>()>& gate) const;
  const Endpoint& endpoint() const { return modules_.endpoint(); }

 private:
  Upstream modules_;
  Upstream storage_;
};

// True for the address of an object in that bucket, however the server reads it.
bool is_in_go_bucket(std::string_view url);

}  // namespace keepup
