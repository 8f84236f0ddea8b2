#pragma once

#include <condition_variable>
#include <list>
#include <set>

#include "gate/secrets.h"
#include "rules/policy.h"
#include "store/approvals.h"

namespace keepup {

// Whoever is waiting on the command. Called from any thread.
class Asker {
 public:
  virtual ~Asker() = default;
  virtual bool can_prompt() const = 0;
  // Called for every request, whether or not it is then held.
  virtual void announce(const Approval& approval) = 0;
  virtual void ask(const Approval& approval) = 0;
  virtual void withdraw(const Approval& approval, const std::string& why) = 0;
  virtual void tell(const std::string& line) = 0;
};

// The end of a decision.
struct Ruling {
  bool allowed = false;
  std::string decided_by;
  std::string reason;
  std::string rule;
  std::string pending;     // the short id of the request that was left pending
  std::int64_t grant = 0;  // the grant that answered
};

// How one crossing is to be handled, beyond what policy says.
struct Handling {
  Strings wider_ids;         // a grant for one of these covers it too
  std::string folder;        // offered in place of the file
  std::string mount;         // it cannot be served now; approving it mounts this folder on the next run
  std::optional<bool> asks;  // in place of the approval dial
};

struct Denial {
  Crossing crossing;  // with secrets taken out
  Ruling ruling;
  std::int64_t count = 0;
};

struct GateSettings {
  Holder holder;
  Policy policy;
  ApprovalDial dial;
  Duration wait{0};
  Json sandbox;  // shown with each request
  Redactor redact;
  Json labels;                          // the caller's own, kept with each request
  std::map<std::string, bool> answers;  // a harness's, by stable id; a saved answer comes first
};

// Decides the crossings of one command, of every kind, and logs each decision before it takes effect. Thread-safe.
class Gate {
 public:
  static constexpr std::size_t most_denials = 1000;

  Gate(Database& database, GateSettings settings, std::shared_ptr<Asker> asker);

  // Blocks while a person decides. Never throws: what cannot be recorded is denied.
  Ruling decide(const Crossing& crossing, const Handling& handling = {});
  Ruling decide(const Crossing& crossing, const Judgement& judgement, const Handling& handling = {});
  // Logs a ruling that needs no policy, such as a denial by the fence itself.
  Ruling impose(const Crossing& crossing, Ruling ruling);
  // Logs something other than a decision. Never throws.
  void note(const std::string& event, const Json& body);

  // An answer typed at the prompt. Only questions that this gate asked are accepted.
  void answer(std::int64_t approval, const Resolution& resolution);
  // Denies what is being held now.
  void cancel_held();
  // From now on nothing is held.
  void stop_holding();
  // Logs repeats and ends `once` grants. If the command never started, saved answers that it used are given back.
  void finish(bool command_started, bool sandbox_ended);

  // Marks a grant as used by this command.
  void hold(const Grant& grant);
  std::vector<Denial> denials() const;
  // The settings' policy, until another is adopted. Judgements point into a policy, so each lasts as long as the gate.
  const Policy& policy() const;
  void adopt(Policy policy);
  const GateSettings& settings() const { return settings_; }
  Database& database() const { return database_; }

 private:
  struct Seen {
    Ruling last;
    std::int64_t count = 0;
  };

  Crossing stored_form(const Crossing& crossing) const;
  Ruling seek_answer(const Crossing& stored, const Judgement& judgement, const Handling& handling);
  bool may_leave_request(const std::string& id);
  std::optional<Grant> saved_answer(const Strings& ids);
  Ruling await(const Approval& first_request, const Strings& ids);
  std::optional<Ruling> poll(const Approval& approval, const Strings& ids);
  Ruling record(const Crossing& stored, Ruling ruling);

  Database& database_;
  const GateSettings settings_;
  std::shared_ptr<Asker> asker_;

  mutable std::mutex policies_mutex_;
  std::list<Policy> later_policies_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::set<std::string> deciding_;  // ids that some thread is seeking an answer for
  std::set<std::int64_t> prompted_;
  std::set<std::string> requested_;  // ids left pending
  std::map<std::string, Grant> held_grants_;
  std::vector<Grant> returnable_;
  std::map<std::string, Seen> seen_;
  std::map<std::string, Denial> denials_;
  std::int64_t unlisted_denials_ = 0;
  std::int64_t cancellations_ = 0;
  bool holding_ = true;
};

}  // namespace keepup
