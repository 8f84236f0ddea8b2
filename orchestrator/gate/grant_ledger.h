// Keeps track of the saved answers that one command has used. A command that uses one keeps it until it ends, so an
// answer given once covers the command's retries and nothing after. Thread-safe; calls throw when the database fails.
#pragma once

#include "store/grants.h"

namespace keepup {

class GrantLedger {
 public:
  GrantLedger(Database& database, RunIdentity identity) : database_(database), identity_(std::move(identity)) {}

  // A saved answer for one of these crossing ids that this command could use. Changes nothing.
  std::optional<Grant> find(const Strings& ids) const;
  // A saved answer that the command holds already, else one that `find` gives, which is then marked as used.
  std::optional<Grant> use(const Strings& ids);
  // Marks a known grant as used by this command.
  void hold(const Grant& grant);
  // False once a grant has been revoked or has expired.
  bool stands(std::int64_t grant) const;
  // Ends the `once` grants, and with the sandbox its `run` grants. A command that never started gives back what it
  // used.
  void finish(bool command_started, bool sandbox_ended);

 private:
  Database& database_;
  const RunIdentity identity_;
  std::mutex mutex_;
  std::map<std::string, Grant> held_;  // by crossing id
  std::vector<Grant> returnable_;
};

// `answered_now` tells an answer to this very request from one that was saved earlier.
Decision decision_of(const Grant& grant, bool answered_now);

}  // namespace keepup
