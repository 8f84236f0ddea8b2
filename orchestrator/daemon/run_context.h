// Holds one `run`, `up`, `exec` or check while it is being served. It opens the gate, and logs the run's beginning, and
// its refusal or failure.
#pragma once

#include "daemon/notifier.h"
#include "daemon/open_waiters.h"
#include "daemon/sandbox_session.h"
#include "daemon/state_folder.h"
#include "gate/launch.h"

namespace keepup {

struct RunContext {
  StateFolder& state;
  OpenWaiters& waiters;
  Notifier& notifier;
  std::shared_ptr<Client> client;
  wire::Launch launch;
  std::vector<Fd> streams;
  std::shared_ptr<Gate> gate;  // none before `begin`
  const wire::Check* check = nullptr;
  wire::Finished kept_ending;  // of a set-up
  // An agent's command without the flags that its recipe adds, as the history shows it. Empty for any other command.
  Strings short_command;

  // Tells the client how its command is going. A set-up is not the client's command, so its end is kept here instead.
  void report(const wire::ToClient& news, const std::vector<int>& fds = {});
  bool is_setup() const { return launch.action == wire::Action::setup; }

  // Opens the gate and queues the `run` record (see RunLog). `up` is the sandbox, if it is up already: its commands
  // share one list of secrets to keep out of the log, since each can pass its own on to the others.
  void begin(const RunIdentity& identity, const Configuration& config, SandboxDescription sandbox,
             const SandboxSession* up = nullptr);
  // Queues the `start` record, with the container's ids added to `event`.
  void log_start(const RunningSandbox& container, StartEvent event = {}) const;
  // For a launch that the gate did not admit: tells the client why, and logs the end.
  void refuse(LaunchStatus launch_status, const Configuration& config);
  // Logs a failure of keepup's own, and gives back the answers that the command never got to use.
  void fail(const std::exception& error) const;
  bool owns_sandbox() const { return launch.action == wire::Action::up || launch.name.empty(); }
};

std::string new_run_id();

}  // namespace keepup
