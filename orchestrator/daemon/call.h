#pragma once

#include "daemon/daemon.h"
#include "gate/launch.h"

namespace keepup {

// One `run`, `up` or `exec` being served: a run of the log.
struct Call {
  Daemon& daemon;
  std::shared_ptr<Client> client;
  wire::Launch launch;
  std::vector<Fd> streams;
  std::shared_ptr<Gate> gate;

  const wire::Check* check = nullptr;

  // Opens the gate and writes the `run` record. `sandbox` is as the log describes it. The commands of one that is `up`
  // already share their secrets, since each can pass them on to the others.
  void begin(const Holder& holder, const Configuration& config, Json sandbox, const Sandbox* up = nullptr);
  // For a launch that the gate did not admit: tells the client why, and logs the end.
  void refuse(Admission admission, const Configuration& config) const;
  // Logs a failure of keepup's own, and gives back the answers that the command never got to use.
  void fail(const std::exception& error) const;
  bool owns_sandbox() const { return launch.action == wire::Action::up || launch.name.empty(); }
  void log_start(const Container& container, const Json& details) const;
};

std::string new_run_id();

}  // namespace keepup
