// Gives the log out for `keepup audit` and the HTTP API, as one JSON object for each record.
#pragma once

#include "base/json.h"
#include "store/log.h"

namespace keepup {

// Streams what matches, oldest first. Bodies are passed on as they were stored, so nothing that another release wrote
// is lost. A run and each of its decisions are joined with the run's sandbox.
void export_records(Database& database, const LogFilter& filter, const std::function<void(const Json&)>& each);

// A record with its surroundings, for formats in which each line has to say who acted, and in which container.
struct ExportedRecord {
  Json record;  // as `export_records` gives it
  std::int64_t time_ms = 0;
  Json run;  // its run's `user`, `action`, `workspace`, `sandbox` and the start of its `command`; null without a run
};

void export_with_runs(Database& database, const LogFilter& filter,
                      const std::function<void(const ExportedRecord&)>& each);

}  // namespace keepup
