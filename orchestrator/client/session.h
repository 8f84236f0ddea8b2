// Runs the terminal's side of `keepup run`, so that a sandboxed command behaves like one started by the shell.
#pragma once

#include "wire/client_messages.h"

namespace keepup {

struct Attendance {
  Fd events;  // if it is open, each request for approval is written there as a line of JSON
  // The agent that runs this command for its user, if any. Its screen is not to be drawn over, so nobody is prompted.
  std::optional<pid_t> agent;
};

// Has the daemon carry out the launch, and stands in for the command until it ends: its streams, signals and status.
int attend_launch(wire::DaemonLink& link, wire::Launch launch, Attendance attendance);

struct HistoryAnswer {
  wire::HistoryReport report;
  Fd patch;
};

// Has the daemon carry out the request, and shows its progress and its questions meanwhile.
HistoryAnswer attend_history(wire::HistoryRequest request);

}  // namespace keepup
