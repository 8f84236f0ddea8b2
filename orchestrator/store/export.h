// Gives the log out for `keepup audit` and the HTTP API, as one JSON object for each record.
#pragma once

#include "base/json.h"
#include "store/log.h"

namespace keepup {

// Streams what matches, oldest first. Bodies are passed on as they were stored, so nothing that another release wrote
// is lost. A run and each of its decisions are joined with the run's sandbox.
void export_records(Database& database, const LogFilter& filter, const std::function<void(const Json&)>& each);

}  // namespace keepup
