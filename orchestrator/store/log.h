#pragma once

#include "base/json.h"
#include "store/database.h"

// The audit log. Each record's hash covers its content and the hash before it.
namespace keepup {

void append_record(Database& database, const std::string& run, const std::string& event, const Json& body,
                   Database::Commit commit = Database::Commit::buffered);

// Empty and zero members match everything.
struct LogFilter {
  std::string run;
  std::string kind;
  std::string decision;
  std::int64_t since_ms = 0;
  std::int64_t until_ms = 0;
  std::int64_t last = 0;  // only this many, from the end
  bool only_decisions = false;
  std::int64_t after_seq = 0;
  std::int64_t first = 0;  // only this many, from the start
};

// Streams records in order, as they are exported: a decision is joined with its run's sandbox.
void read_records(Database& database, const LogFilter& filter, const std::function<void(const Json&)>& each);
// The run that `reference` names: an id, the start of one, or "last". Throws when there is not exactly one.
std::string find_run(Database& database, const std::string& reference);

// Removes the oldest records, up to that time but never part of a run or a live sandbox's, and logs where the chain now
// starts. Gives that record's body.
Json prune_log(Database& database, std::int64_t before_ms, const std::string& user);

struct Verification {
  std::int64_t records = 0;
  std::int64_t pruned = 0;
  std::string head;
  std::string problem;  // empty when the chain is whole
};

// `saved_head`, unless empty, must be the hash of some record.
Verification verify_log(Database& database, const std::string& saved_head);

}  // namespace keepup
