#pragma once

#include "broker/git_guard.h"
#include "broker/stand_ins.h"
#include "gate/gate.h"

namespace keepup {

// Decides the writes that meet a sandbox's fence, and performs those that are allowed. Nothing in an attempt is
// trusted: every path is found again on the host. Thread-safe.
class WriteBroker {
 public:
  struct Result {
    wire::Verdict verdict;
    Fd file;
  };

  WriteBroker(const SandboxPlan& plan, const Site& site, std::string engine_socket)
      : plan_(plan), site_(site), engine_socket_(std::move(engine_socket)), git_(plan, site) {}

  Result serve(const wire::WriteAttempt& attempt, Gate& gate);
  // Decides what a command that has ended left in stand-ins.
  void finish(std::uint64_t command, Gate& gate);
  GitGuard& git() { return git_; }

 private:
  bool concerns_us(const wire::WriteAttempt& attempt, Gate& gate) const;
  Fd decide_and_perform(const wire::WriteAttempt& attempt, const Place& place, const Place& source, Gate& gate);
  std::optional<Fd> offer_stand_in(const wire::WriteAttempt& attempt, const Place& place, Gate& gate);
  // False when one of them was refused.
  bool settle(const std::vector<StandIns::Finished>& finished, Gate& gate);
  void write_vetted(const wire::WriteAttempt& attempt, const std::string& content, Gate& gate);
  void commit_git_lock(const wire::WriteAttempt& attempt, const Place& place, const Place& source, Gate& gate);
  // These throw FileFailure when the answer is no.
  void require(const wire::WriteAttempt& attempt, const std::string& path, bool ordinary, bool is_folder, Gate& gate);
  void require_settings(const wire::WriteAttempt& attempt, const std::vector<GitSetting>& changes, Gate& gate);
  void watch_indexes(const wire::WriteAttempt& attempt, Gate& gate);
  void require_contents(const wire::WriteAttempt& attempt, const std::string& folder, Gate& gate);
  Handling handling_for(const std::string& path, bool is_folder) const;
  bool knows_every_name(const FileInfo& file);

  const SandboxPlan& plan_;
  const Site& site_;
  std::string engine_socket_;
  GitGuard git_;
  StandIns stand_ins_;
  std::mutex mutex_;
  std::set<std::tuple<std::uint64_t, std::uint64_t, std::int64_t>> linked_;  // files all of whose names were allowed
};

}  // namespace keepup
