// Finds a cluster and the user's login to it as kubectl would: in the files that KUBECONFIG lists, in ~/.kube/config,
// or, in a pod that has neither, from its service account.
#pragma once

#include "base/caller.h"
#include "engine/peer.h"

namespace keepup::kubernetes {

// A program that prints an ExecCredential.
struct ExecPlugin {
  Subprocess process;  // with no `argv` when the user has none
  std::string install_hint;
};

struct Cluster {
  std::string context;
  std::string name;
  std::string server;  // a URL with no slash at its end
  std::string url;     // the same, with the name that its certificate is to have
  std::string default_namespace;
  Peer peer;
  std::string token;
  std::string token_file;  // read for each request, since it is renewed
  ExecPlugin plugin;
  Strings headers;  // for impersonation

  // Equal only for the same login to the same cluster.
  std::string key() const;
};

// An empty `context` is the current one. Throws with the place of what is wrong. No file or program of it may be in the
// workspace, where a sandbox would be sent it or could change it.
Cluster find_cluster(const Caller& caller, const std::string& context);

}  // namespace keepup::kubernetes
