// Serves --publish: listens on the host's loopback, and connects each visitor to a port in the sandbox.
#pragma once

#include <thread>

#include "network/network_broker.h"

namespace keepup {

class Publisher {
 public:
  struct Listener {
    Fd socket;
    std::uint16_t inside = 0;  // the port that it leads to
  };
  using Listeners = std::vector<Listener>;
  // Done before anything is created, so that a port in use stops the launch.
  static Listeners listen(const SandboxPlan& plan, Strings& warnings);

  Publisher(Listeners listeners, wire::GuestLink& link, NetworkBroker& broker);
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  ~Publisher() { close(); }

  // Connects a visitor to that port, whether it comes from the host or from another port inside.
  void forward(Fd visitor, std::uint16_t inside);
  void on_dialed(const wire::Dialed& dialed, Fd inside);
  // Frees the ports.
  void close();

 private:
  void accept_visitors();

  Listeners listeners_;
  wire::GuestLink& link_;
  NetworkBroker& broker_;
  Event closed_;
  std::mutex mutex_;
  std::map<std::uint64_t, Fd> waiting_;
  std::uint64_t requests_ = 0;
  std::thread thread_;
  std::once_flag closing_;
};

}  // namespace keepup
