// Writes one run's records to the log, with secrets taken out and repeated decisions only counted. Thread-safe.
#pragma once

#include "gate/prompter.h"
#include "gate/redactor.h"
#include "store/events.h"

namespace keepup {

class RunLog {
 public:
  RunLog(Database& database, std::string run, Redactor redactor, Prompter& prompter)
      : redact(std::move(redactor)), database_(database), run_(std::move(run)), prompter_(prompter) {}

  const std::string& run() const { return run_; }
  // The crossing as it may be stored and shown: without secrets, and of bounded length.
  Crossing stored_form(const Crossing& crossing) const;

  // Keeps a record back until the next is written, as one commit costs less than two.
  void queue(LogEvent event) const;
  // Both throw when the records cannot be written.
  void flush() const;
  void append(const LogEvent& event) const;
  // For a record that nothing waits on. A failure is only a warning to the user.
  void note(const LogEvent& event) const;
  // Returns once the decision is on disk, and throws if it cannot be. The same decision under the same `key` as last
  // time is only counted.
  void append_decision(const std::string& key, const Crossing& stored, const Decision& decision);
  Decider last_decider(const std::string& key) const;
  // Logs how often each decision was repeated, and starts the counts again.
  void note_repeats(std::int64_t unlisted_denials);

  const Redactor redact;

 private:
  struct Seen {
    Decision last;
    std::int64_t count = 0;
  };

  // Writes those that are queued and then the event, if there is one, in one transaction.
  void write(const LogEvent* event, Database::Commit commit) const;

  Database& database_;
  const std::string run_;
  Prompter& prompter_;
  mutable std::mutex queue_mutex_;
  mutable std::vector<LogEvent> queued_;
  mutable std::mutex mutex_;
  std::map<std::string, Seen> seen_;
};

}  // namespace keepup
