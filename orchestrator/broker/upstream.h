#pragma once

#include "engine/http.h"
#include "profile/profile.h"

namespace keepup {

// A server that the daemon calls on a sandbox's behalf, and the way there: the caller's proxy and certificates, and the
// profile's fixed addresses.
class Upstream {
 public:
  Upstream(const std::string& url, const Profile& profile, const Environment& caller);

  const Endpoint& endpoint() const { return endpoint_; }
  // Makes the request go that way. The request then refers to this.
  void direct(HttpRequest& request) const;

 private:
  Endpoint endpoint_;
  std::string proxy_;
  std::string ca_file_;
  std::string fixed_address_;
};

}  // namespace keepup
