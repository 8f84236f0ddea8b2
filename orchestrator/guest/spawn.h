// Starts a command inside the sandbox.
#pragma once

#include <sys/types.h>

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

// Starts the command in a session of its own, under a shepherd. `streams` are pipes for those of the three that are not
// the pty. Throws when no process could be made.
Command spawn(const wire::Start& start, const std::vector<Fd>& streams, const wire::Filters& filters);

}  // namespace keepup::guest
