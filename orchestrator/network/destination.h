// Says how to reach a server that the daemon calls on a sandbox's behalf: by the caller's proxy and certificates, and
// the profile's fixed addresses.
#pragma once

#include "engine/http.h"
#include "profile/profile.h"

namespace keepup {

class Destination {
 public:
  Destination(const std::string& url, const Profile& profile, const Environment& caller);

  const Endpoint& endpoint() const { return endpoint_; }
  // Sets the request's proxy, certificates and address. This object must then outlive the request.
  void apply_to(HttpRequest& request) const;

 private:
  Endpoint endpoint_;
  std::string proxy_;
  std::string ca_file_;
  std::string fixed_address_;
};

}  // namespace keepup
