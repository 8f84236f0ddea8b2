// Follows one command from its start to its end: passes on signals, and stops the command at its timeout, at its output
// limit, or when its caller leaves.
#pragma once

#include "daemon/outcome.h"
#include "daemon/run_context.h"

namespace keepup {

struct CommandSettings {
  Environment variables;
  std::string folder;
  Limits limits;
  std::function<void()> meanwhile;   // called ten times a second while the command runs
  std::function<void()> afterwards;  // called once it has ended, before the client is told
};

class Supervision {
 public:
  // Starts the command.
  Supervision(RunContext& run, SandboxSession& sandbox, const CommandSettings& settings, std::uint64_t command);

  Ending wait();
  // For a sandbox on another machine, after `wait`: waits for the rest of the output, and brings the changes back.
  // Gives how the command has then ended.
  Ending await_return(RemoteWorkspace& workspace, Ending ending);
  // What the guest reported at the exit, if it reported anything.
  const wire::Exited& exit_report() const { return exit_report_; }

 private:
  void forward(const wire::Signal& signal);
  void stop(Stopped reason);
  void on_tick();

  RunContext& run_;
  SandboxSession& sandbox_;
  const CommandSettings& settings_;
  std::uint64_t command_;
  const Clock::time_point began_ = Clock::now();
  bool announced_ = false;
  wire::Exited exit_report_;
  std::optional<Stopped> stopped_;
  Clock::time_point stopped_at_;
};

}  // namespace keepup
