// Talks to one namespace of a cluster. docs/kubernetes-role.yaml allows exactly these calls.
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "kubernetes/login.h"

namespace keepup::kubernetes {

// The cluster's pod security standard does not allow the pod.
class PodSecurityRefusal : public Error {
 public:
  using Error::Error;
};

// Calls throw Error with the cluster's own reason, and may be made from any thread.
class Api {
 public:
  Api(Cluster cluster, const std::string& in_namespace, Duration patience);

  const Cluster& cluster() const { return cluster_; }
  const std::string& own_namespace() const { return namespace_; }

  std::string version() const;

  // Gives the pod as the cluster has admitted it.
  Json create_pod(const Json& pod) const;
  // Null for one that is gone.
  Json pod(const std::string& name) const;
  // Calls `is_enough` with the pod now and at each change, for a few seconds at most. True once that has said so.
  bool watch_pod(const std::string& name, const std::function<bool(const Json& pod)>& is_enough) const;
  // One that is already gone is no error.
  void delete_pod(const std::string& name) const;
  Json::List pods_labelled(const std::string& label) const;
  // None where they may not be read.
  Json::List events_of(const std::string& pod) const;

  FarStreams exec(const std::string& pod, const std::string& container, const Strings& command) const;
  // `query` is the API's. Returns when the log ends, or is no longer wanted.
  void read_log(const std::string& pod, const std::string& query, const std::function<void(std::string_view)>& on_text,
                const std::function<bool()>& still_wanted) const;

 private:
  HttpRequest request(const char* method, const std::string& path) const;
  HttpRequest pods_request(const char* method, const std::string& rest) const;
  HttpResponse send(const HttpRequest& request) const;
  Json call(const HttpRequest& request, const std::string& doing) const;
  Error unreachable(const std::string& cause) const;
  [[noreturn]] void refuse(const std::string& doing, long status, const std::string& body) const;

  const Cluster cluster_;
  const std::string namespace_;
  const Duration patience_;
  mutable Login login_{cluster_};
};

}  // namespace keepup::kubernetes
