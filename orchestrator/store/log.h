// Writes, reads and verifies the audit log. Each record's hash covers its content and the hash before it, so an edit or
// a removal shows.
#pragma once

#include "store/database.h"
#include "store/events.h"

namespace keepup {

// A record as the table holds it.
struct StoredRecord {
  std::int64_t seq = 0;
  std::int64_t time_ms = 0;
  std::string run;  // empty for what belongs to no run
  std::string event;
  std::string hash;
  std::string body;
};

void append_event(Database& database, const std::string& run, const LogEvent& event,
                  Database::Commit commit = Database::Commit::buffered);
// As `append_event`, for a body that is JSON already.
void append_record(Database& database, const std::string& run, std::string_view event, const std::string& body,
                   Database::Commit commit = Database::Commit::buffered);

// Empty and zero members match everything.
struct LogFilter {
  std::string run;
  std::optional<CrossingKind> kind;
  std::optional<Effect> effect;
  std::int64_t since_ms = 0;
  std::int64_t until_ms = 0;
  std::int64_t last = 0;  // only this many, from the end
  bool only_decisions = false;
  std::int64_t after_seq = 0;
  std::int64_t first = 0;  // only this many, from the start
  std::string project;
  std::int64_t through_seq = 0;
};

// Both stream what matches, oldest first. `read_events` passes over kinds of record that it does not know.
void read_records(Database& database, const LogFilter& filter, const std::function<void(const StoredRecord&)>& each);
void read_events(Database& database, const LogFilter& filter,
                 const std::function<void(const StoredRecord&, const LogEvent&)>& each);
// The number of the newest record; 0 for an empty log.
std::int64_t newest_record(Database& database);

// The last pruning, after which the chain of hashes now starts. Its `through` is 0 if the log was never pruned.
PruneEvent last_prune(Database& database);

// What was done to one draft, oldest first, without what was refused.
std::vector<DraftEvent> draft_events(Database& database, const std::string& project, const std::string& name);
// The run that `reference` names: an id, the start of one, or "last". Throws when there is not exactly one.
std::string find_run(Database& database, const std::string& reference);

// Removes the records from before `before_ms`, but never part of a run, or a live sandbox's records. Logs where the
// chain of hashes then starts, and gives that event.
PruneEvent prune_log(Database& database, std::int64_t before_ms, const std::string& user);

struct LogIntegrity {
  std::int64_t records = 0;
  std::int64_t pruned = 0;
  std::string head;
  std::string problem;  // empty when the chain is whole
};

// `saved_head`, unless empty, must be the hash of some record.
LogIntegrity verify_log(Database& database, const std::string& saved_head);

}  // namespace keepup
