// Starts a command inside the sandbox.
#pragma once

#include <sys/types.h>

#include "base/sockets.h"
#include "guest/cgroup.h"
#include "wire/guest_messages.h"

namespace keepup::guest {

// A started command. It is kept after its exit for as long as anything that it started is being watched.
struct Command {
  std::uint64_t id = 0;
  pid_t pid = 0;
  pid_t shepherd = 0;
  bool running = true;  // until its exit has been reported
  bool only_command = false;
  bool is_being_ended = false;  // then nothing that it started may outlive it
  std::optional<int> wait_status;
  Fd news;  // from the shepherd; closes when that has exited
  Fd listener;
  Fd terminal;  // the pty's master
  Fd report;    // how the start failed; closes when the program is running
  LimitHits hits_before;

  bool is_starting() const;
  wire::Exited exited(int status) const;
};

bool can_make_terminal();

// A process that waits to be told which command to become. It is in a session of its own, under a shepherd, and has its
// seccomp filter. Making one takes as long as a small program takes to run, so the guest has one ready when it can.
class Standby {
 public:
  // Both throw when no process could be made. The first is for a later command that has no terminal.
  Standby(const wire::Filters& filters, bool watch_programs) : Standby(filters, watch_programs, {}) {}
  Standby(const wire::Filters& filters, const wire::Start& start)
      : Standby(filters, start.watch_programs, start.terminal) {}

  // False for a command that needs a terminal or another filter, and once the process has been killed or stopped.
  bool suits(const wire::Start& start) const;
  std::vector<pid_t> processes() const { return {command_.shepherd, command_.pid}; }

  // Call one of these, once. `streams` are pipes for those of the three that are not the pty.
  Command start(const wire::Start& start, const std::vector<Fd>& streams);
  void dismiss();

 private:
  Standby(const wire::Filters& filters, bool watch_programs, const wire::TerminalRequest& terminal);

  bool watch_programs_;
  Pty pty_;
  Command command_;
};

}  // namespace keepup::guest
