// A gate decides each of one command's crossings: its attempts to go beyond the sandbox, of whatever kind. It asks
// policy, then the approval dial, saved answers, the harness and at last a person, and logs the decision before it
// takes effect.
#pragma once

#include <list>

#include "gate/answer_waiter.h"
#include "gate/denial_file.h"
#include "gate/denial_tally.h"
#include "gate/grant_ledger.h"
#include "gate/prompter.h"
#include "gate/redactor.h"
#include "gate/run_log.h"
#include "rules/policy.h"

namespace keepup {

// How one crossing is to be handled, beyond what policy says.
struct CrossingOptions {
  Strings wider_ids;              // a grant for one of these covers it too
  std::string folder;             // offered in place of the file
  std::string mount;              // it cannot be served now; approving it mounts this folder on the next run
  std::optional<bool> asks;       // in place of the approval dial
  bool is_left_to_agent = false;  // with no saved answer, it passes on to the agent's own questions
};

struct GateSettings {
  RunIdentity identity;
  Policy policy;
  ApprovalDial dial;
  Duration wait{0};
  SandboxSummary sandbox;  // shown with each request
  Redactor redact;
  CallerLabels labels;
  std::map<std::string, bool> answers;  // a harness's, by crossing id

  std::function<void(const Approval&)> on_request;
};

// Thread-safe.
class Gate {
 public:
  Gate(Database& database, GateSettings settings, std::shared_ptr<Prompter> prompter);

  // Blocks while a person decides. Never throws: what cannot be recorded is denied.
  Decision decide(const Crossing& crossing, const CrossingOptions& options = {});
  Decision decide(const Crossing& crossing, const PolicyMatch& match, const CrossingOptions& options = {});
  // Logs a decision that needs no policy, such as a denial by the fence itself. Gives a denial if it cannot be logged.
  Decision record_decision(const Crossing& crossing, Decision decision);
  // Call it when the command is over, or will not start.
  void finish(bool command_started, bool sandbox_ended);

  // The settings' policy, until another is adopted. A PolicyMatch points into its policy, so each is kept as long as
  // the gate is.
  const Policy& policy() const;
  void adopt(Policy policy);
  // From now on, each denial is also written to `file`.
  void copy_denials_to(std::shared_ptr<DenialFile> file);
  bool asks_about(CrossingKind kind) const { return settings_.dial.asks(kind); }

  RunLog& log() { return log_; }
  GrantLedger& grants() { return grants_; }
  AnswerWaiter& waiter() { return waiter_; }
  std::vector<DecidedCrossing> denials() const { return tally_.list(); }

 private:
  Decision seek_answer(const Crossing& stored, const PolicyMatch& match, const CrossingOptions& options);
  Decision record(const Crossing& stored, Decision decision);

  Database& database_;
  const GateSettings settings_;
  const std::shared_ptr<Prompter> prompter_;
  mutable std::mutex policies_mutex_;
  std::list<Policy> later_policies_;
  std::mutex recording_;  // keeps the log and the tally in one order
  std::int64_t uses_ = 0;
  RunLog log_;
  DenialTally tally_;
  std::shared_ptr<DenialFile> denial_file_;
  GrantLedger grants_;
  AnswerWaiter waiter_;
};

// Gives the gate to decide with now. In a named sandbox, one connection can outlast several commands and their gates.
using CurrentGate = std::function<std::shared_ptr<Gate>()>;

}  // namespace keepup
