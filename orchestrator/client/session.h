// Runs the terminal's side of `keepup run`, so that a sandboxed command behaves like one started by the shell.
#pragma once

#include "wire/client_messages.h"

namespace keepup {

// Has the daemon carry out the launch, and stands in for the command until it ends: its streams, signals and status.
// Each request for approval is written to `events`, if that is open, as a line of JSON.
int attend_launch(wire::DaemonLink& link, wire::Launch launch, Fd events);

struct HistoryAnswer {
  wire::HistoryReport report;
  Fd patch;
};

// Has the daemon carry out the request, and shows its progress and its questions meanwhile.
HistoryAnswer attend_history(wire::HistoryRequest request);

}  // namespace keepup
