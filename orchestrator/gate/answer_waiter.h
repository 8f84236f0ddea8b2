// Holds one command's crossings while a person decides, and ends the wait when the command does. Thread-safe.
#pragma once

#include <condition_variable>

#include "gate/grant_ledger.h"
#include "gate/prompter.h"

namespace keepup {

class AnswerWaiter {
 public:
  // A `wait` of zero waits for ever, and only at a terminal.
  AnswerWaiter(Database& database, GrantLedger& grants, Prompter& prompter, Duration wait)
      : database_(database), grants_(grants), prompter_(prompter), wait_(wait) {}

  // Calls `seek` once no other thread is seeking an answer for `id`, so that one answer serves all who want it.
  Decision in_turn(const std::string& id, const std::function<Decision()>& seek);
  // False when nobody could answer in time; a request is then left pending instead.
  bool can_hold() const;
  // Blocks until the request is answered, a grant for one of `ids` appears, the time is up or the wait is cancelled.
  Decision await(Approval approval, const Strings& ids);
  Decision timed_out() const;

  // An answer typed at the prompt. It counts only for a question that this waiter has put, so that one client cannot
  // answer for another's command.
  void answer(std::int64_t approval, const Answer& answer);
  // Denies what is being held now.
  void cancel_held();
  // Denies what is being held, and holds nothing afterwards.
  void stop_holding();

 private:
  std::optional<Decision> look_for_answer(const Approval& approval, const Strings& ids);

  Database& database_;
  GrantLedger& grants_;
  Prompter& prompter_;
  const Duration wait_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::set<std::string> deciding_;  // ids that some thread is seeking an answer for
  std::set<std::int64_t> prompted_;
  std::int64_t cancellations_ = 0;
  bool holding_ = true;
};

}  // namespace keepup
