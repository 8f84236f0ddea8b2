// Lets Go download modules without opening all of Google's storage host to the sandbox.
#pragma once

#include "gate/gate.h"
#include "network/destination.h"
#include "network/relay_context.h"

namespace keepup {

// Go's module proxy redirects large archives to one bucket on Google's storage host. A sandbox that could connect to
// that host could reach every bucket, and upload to its author's. So GOPROXY leads here, and the daemon follows that
// one redirect itself.
class GoProxy {
 public:
  GoProxy(const Profile& profile, const Environment& caller);

  Traffic serve(int socket, RelayContext& context, const CurrentGate& gate) const;
  const Endpoint& endpoint() const { return modules_.endpoint(); }

 private:
  Destination modules_;
  Destination storage_;
};

// True for the address of an object in the module proxy's bucket, however the server reads it.
bool is_in_go_bucket(std::string_view url);

}  // namespace keepup
