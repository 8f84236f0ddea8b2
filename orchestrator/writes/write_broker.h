// Decides the writes that a sandbox's read-only mounts would stop, and performs those that are allowed.
#pragma once

#include "gate/gate.h"
#include "git/config.h"
#include "workspace/workspace.h"
#include "writes/git_guard.h"
#include "writes/stand_ins.h"

namespace keepup {

// An attempt comes from the sandbox and could lie, so every path in it is found again on the host. Thread-safe.
class WriteBroker {
 public:
  struct Result {
    wire::CallResult reply;
    Fd file;
  };

  WriteBroker(const SandboxPlan& plan, const Caller& caller, std::string engine_socket, Workspace& workspace)
      : plan_(plan),
        caller_(caller),
        engine_socket_(std::move(engine_socket)),
        workspace_(workspace),
        git_(plan, caller) {}

  Result serve(const wire::WriteAttempt& attempt, Gate& gate);
  // Decides what a command that has ended left in stand-ins.
  void finish(std::uint64_t command, Gate& gate);
  // Removes git's lock files that a command left behind; with no command, all of them.
  void remove_git_locks(std::optional<std::uint64_t> command) { git_.remove_locks(command); }

 private:
  bool concerns_us(const wire::WriteAttempt& attempt, Gate& gate) const;
  Fd decide_and_perform(const wire::WriteAttempt& attempt, const Place& place, const Place& source, Gate& gate);
  std::optional<Fd> offer_stand_in(const wire::WriteAttempt& attempt, const Place& place, Gate& gate);
  // Decides and performs the writes that were waiting in stand-ins. False when one was refused.
  bool settle(const std::vector<StandIns::Finished>& finished, Gate& gate);
  void write_vetted(const wire::WriteAttempt& attempt, const std::string& content, Gate& gate);
  void commit_git_lock(const wire::WriteAttempt& attempt, const Place& place, const Place& source, Gate& gate);
  // These throw FileFailure when the answer is no.
  void require(const wire::WriteAttempt& attempt, const std::string& path, bool ordinary, bool is_folder, Gate& gate);
  void require_settings(const wire::WriteAttempt& attempt, const std::vector<GitSetting>& changes, Gate& gate);
  void tell_workspace(const wire::WriteAttempt& attempt, Gate& gate);
  void require_contents(const wire::WriteAttempt& attempt, const std::string& folder, Gate& gate);
  void performed(const wire::WriteAttempt& attempt, const Place& place);
  CrossingOptions options_for(const std::string& path, bool is_folder) const;
  bool knows_every_name(const FileInfo& file);

  const SandboxPlan& plan_;
  const Caller& caller_;
  std::string engine_socket_;
  Workspace& workspace_;
  GitGuard git_;
  StandIns stand_ins_;
  std::mutex mutex_;
  std::set<std::tuple<std::uint64_t, std::uint64_t, std::int64_t>> linked_;  // files all of whose names were allowed
};

}  // namespace keepup
