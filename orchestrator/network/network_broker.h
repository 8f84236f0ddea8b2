// Puts each connection of one sandbox to the gate, makes those that are allowed, and carries their bytes. Thread-safe.
#pragma once

#include "base/first_times.h"
#include "base/workers.h"
#include "gate/gate.h"
#include "network/logins/logins.h"
#include "network/logins/opened_hosts.h"
#include "network/relay.h"
#include "network/secret_route.h"
#include "network/traffic_log.h"
#include "plan/plan.h"

namespace keepup {

class NetworkBroker {
 public:
  static constexpr std::size_t most_connections = 2048;

  // `shared_folder` is the one that the sandbox reads its certificates from.
  NetworkBroker(const SandboxPlan& plan, const Caller& caller, Logins logins, const HostPath& shared_folder,
                CurrentGate gate);
  NetworkBroker(const NetworkBroker&) = delete;
  NetworkBroker& operator=(const NetworkBroker&) = delete;
  ~NetworkBroker();

  // These return at once; the work goes on in a thread of its own.
  void on_connection(const wire::Connection& connection, Fd socket);
  void on_agent_connection(Fd socket);
  void on_published(std::uint16_t port, Fd inside, Fd outside);

  // Gives what the sandbox has already sent a moment to leave, then ends every connection.
  void close();
  // Logs the traffic since the last call, and gives the lines to show for it.
  Strings report(const RunLog& log);

 private:
  void start(const Endpoint& endpoint, Fd socket, std::function<void(int)> work);
  void serve_crossing(const Endpoint& endpoint, int socket);
  void serve_port(std::uint16_t port, int socket);
  std::optional<bool> check_server_name(std::string_view opening, const Endpoint& endpoint,
                                        std::vector<std::int64_t>& grants);

  // Throws a Refusal. True if the host was allowed by its exact name.
  bool admit_host(Gate& gate, const Endpoint& endpoint, std::vector<std::int64_t>& grants);
  Traffic serve_host_port(std::uint16_t port, int socket);
  // Connects and relays.
  Traffic carry(const Endpoint& endpoint, Destination::Naming naming, int socket, const RelayChecks& checks);
  // Runs `work`, and logs its traffic or tells the client why there was none.
  void attend(const Endpoint& endpoint, int socket, const std::function<Traffic()>& work);
  bool is_agents_chatter(const Endpoint& endpoint);
  Decision decide(Gate& gate, const Crossing& crossing, const PolicyMatch& match);

  void refuse_over_egress(const Endpoint& endpoint);

  const SandboxPlan& plan_;
  const Caller& caller_;
  const Logins logins_;
  CurrentGate gate_;
  OpenedHosts opened_;
  RelayContext context_;
  TrafficLog traffic_;
  std::map<std::uint16_t, SecretRoute> routes_;
  const Clock::time_point started_ = Clock::now();
  FirstTimes early_hosts_;
  Workers workers_{most_connections};
};

}  // namespace keepup
