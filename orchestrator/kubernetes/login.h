// Gives each request to a cluster the user's token or certificate, and runs an exec plugin when one is due.
// Thread-safe.
#pragma once

#include "engine/http.h"
#include "kubernetes/kubeconfig.h"

namespace keepup::kubernetes {

class Login {
 public:
  explicit Login(const Cluster& cluster) : cluster_(cluster) {}

  // Throws when the plugin fails.
  void add_to(HttpRequest& request);
  // For a login that the cluster has refused. True if another try could bring a new one.
  bool forget();

 private:
  struct Issued {
    std::string token;
    std::string certificate;
    std::string key;
    std::int64_t expires_ms = INT64_MAX;
  };

  Issued run_plugin() const;

  const Cluster& cluster_;
  std::mutex mutex_;
  std::optional<Issued> issued_;
};

}  // namespace keepup::kubernetes
