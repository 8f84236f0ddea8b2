#pragma once

#include "backend/container.h"
#include "broker/cache_watch.h"
#include "broker/network_broker.h"
#include "broker/publisher.h"
#include "broker/tripwire.h"
#include "broker/write_broker.h"
#include "daemon/client.h"
#include "profile/configuration.h"

namespace keepup {

// All that was settled before a sandbox's container was claimed.
struct Launched {
  std::string id;
  std::string name;  // empty for `run`
  wire::Invocation invocation;
  Configuration config;
  SandboxPlan plan;
  std::string engine_socket;
  Strings warnings;  // those given at the launch

  // The configuration as its files are now. What was trusted at the launch needs no second answer.
  Configuration reloaded() const;
};

// A container in use: reads its guest's reports and hands each to the gate of the command that caused it.
class Sandbox {
 public:
  static constexpr const char* link_closed = "its container was stopped, or the engine went away";

  // `gate` is that of the `run` or `up` that made it. It takes the crossings that no running command accounts for.
  Sandbox(Launched launched, std::unique_ptr<Container> container, std::shared_ptr<Gate> gate,
          Publisher::Listeners listeners);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  const Launched& launched() const { return launched_; }
  const Container& container() const { return *container_; }
  Gate& own_gate() const { return *own_gate_; }
  NetworkBroker& network() { return network_; }
  WriteBroker& writes() { return writes_; }
  Tripwire& tripwire() { return tripwire_; }
  // True once a command has been started without a watch on the programs that it runs.
  bool has_unwatched_programs() const { return unwatched_programs_; }

  // Gives the command's number. What becomes of it is posted to the client.
  std::uint64_t start(wire::Start start, const std::vector<Fd>& streams, const std::shared_ptr<Client>& client,
                      const std::shared_ptr<Gate>& gate);
  void signal(std::uint64_t command, int number, wire::Reach reach);
  void discard(const std::vector<Fd>& pipes);
  void forget(std::uint64_t command);

  // Kills the guest, which kills everything inside. Running commands are told `why`.
  void abandon(const std::string& why);
  // The same for a hidden file that the host has replaced. A running container cannot be given a new mask.
  void abandon_unmasked(const std::string& path);
  // True the first time that it is asked about `subject`.
  bool first_warning(const std::string& subject);
  // Ends all activity from outside, so that the log and the workspace are final. The first call gives lines to show.
  // The container is removed on destruction.
  Strings close();
  // Call after the last report. Leaves for later runs what they must know of this one.
  void settle();
  // Empty while it is alive.
  std::string why_lost() const;
  // How long no command has been running.
  Clock::duration idle_for() const;

 private:
  struct Running {
    std::shared_ptr<Client> client;
    std::shared_ptr<Gate> gate;
  };

  void read_guest();
  void dispatch(wire::Received<wire::FromGuest> received);
  template <class Change>
  void post(std::uint64_t command, Change change);
  // The call's `bytes` count against a limit while it is held.
  void hold(std::uint64_t request, std::size_t bytes, std::function<void()> work);
  // With no such command running, the newest that is; else the sandbox's own.
  std::shared_ptr<Gate> gate_of(std::uint64_t command) const;
  // Gives `gate`, after bringing the sandbox's own up to date with the policy files.
  std::shared_ptr<Gate> refreshed(std::shared_ptr<Gate> gate);

  const Launched launched_;
  std::unique_ptr<Container> container_;
  std::shared_ptr<Gate> own_gate_;

  mutable std::mutex mutex_;
  std::map<std::uint64_t, Running> running_;
  std::uint64_t commands_ = 0;
  Clock::time_point last_used_ = Clock::now();
  std::string lost_;
  std::set<std::string> warned_;
  std::atomic<bool> unwatched_programs_ = false;
  std::mutex policy_mutex_;
  std::string policy_state_;
  std::optional<LinkNote> link_note_;

  WriteBroker writes_;
  Tripwire tripwire_;
  NetworkBroker network_;
  Publisher publisher_;
  std::atomic<std::size_t> held_bytes_ = 0;
  Workers held_calls_{1024};
  std::unique_ptr<CacheWatch> cache_watch_;
  std::thread reader_;
  std::once_flag closing_;
};

}  // namespace keepup
