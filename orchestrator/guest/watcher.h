// Receives the system calls that seccomp has held (paused) for a command, reports them to the daemon, and answers them.
#pragma once

#include <map>

#include "base/units.h"
#include "guest/emulation.h"
#include "guest/spawn.h"
#include "guest/write_reader.h"

namespace keepup::guest {

// This only reports. Read-only mounts are what stop a write, so a command gains no write by misleading the watcher.
class Watcher {
 public:
  Watcher(wire::HostLink& link, const wire::Setup& setup)
      : link_(link), calls_(setup.filters.numbers), tally_(link), writes_(setup, tally_) {}

  // Serves the next call from the command's listener and, during a burst of calls, those of the next millisecond.
  void on_calls(const Command& command);
  void on_result(const wire::CallResult& result, const Fd& file);
  // Call before closing a listener.
  void forget(const Command& command);
  // Sends the marks of all the writes so far.
  void send_marks() { tally_.send_all(); }

 private:
  struct Held {
    int listener;
    std::uint64_t call;
    bool close_on_exec;
    bool may_proceed = true;  // false for a call that the guest makes in the caller's place
  };

  // False when there was no call, or the daemon has to be heard first.
  bool serve_call(const Command& command);
  void on_emulated(const Command& command, const Emulated& result, std::uint64_t call);
  static void answer(const Held& held, const wire::CallResult& result, const Fd& file);
  void on_exec(const Command& command, const Call* call, const seccomp_notif& held);
  template <class Attempt>
  void report(Attempt attempt, const Command& command, const Held& held);

  wire::HostLink& link_;
  CallTable calls_;
  WriteTally tally_;
  WriteReader writes_;
  HeldThread caller_;
  std::map<std::uint64_t, Held> held_;
  std::uint64_t requests_ = 0;
  Clock::time_point last_call_;
  Clock::time_point burst_began_;
};

}  // namespace keepup::guest
