// Collects a mark for each write that a command makes, and sends them to the daemon in batches; see wire/write_marks.h.
#pragma once

#include <map>

#include "guest/calls.h"
#include "guest/held_thread.h"

namespace keepup::guest {

class WriteTally {
 public:
  explicit WriteTally(wire::HostLink& link) : link_(link) {}

  // Names the command whose writes follow.
  void select(std::uint64_t command) { command_ = command; }
  // Call it before the system call goes on. The paths are from `HeldThread::reach`.
  void add_call(const Call& call, int flags, const std::string& path, const std::string& old_path, bool follows,
                HeldThread& caller);
  void add_mark(std::uint64_t mark);
  // Call it when a folder's name may have come to lead elsewhere.
  void forget_folder() { folder_.clear(); }
  void send_all();

 private:
  using NameMark = std::uint64_t (*)(std::uint64_t folder, std::string_view name);

  void add_name(const std::string& path, NameMark mark, HeldThread& caller);

  wire::HostLink& link_;
  std::uint64_t command_ = 0;
  std::map<std::uint64_t, wire::Written> unsent_;  // by command
  std::string folder_;                             // the last one that was looked at
  std::uint64_t folder_identity_ = 0;
};

// Looks at every process in the sandbox but the guest and the others that are keepup's own.
wire::StillRunning find_still_running(const std::vector<pid_t>& keepups_own);

}  // namespace keepup::guest
