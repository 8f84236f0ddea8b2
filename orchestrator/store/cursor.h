// A cursor is a place in the log, from which an export goes on later. It holds a record's hash as well as its number,
// so that it fits no other log.
#pragma once

#include <limits>

#include "store/export.h"

namespace keepup {

// The place just after one record. The default is the place before a log's very first record.
struct LogCursor {
  std::int64_t seq = 0;
  std::string hash;

  // "SEQ:HASH". The place before the first record has a hash of zeros.
  std::string text() const;
};

// Reads what `LogCursor::text` wrote, with any space around it. Throws for other text.
LogCursor parse_cursor(std::string_view text);

// Where an export with no cursor begins: before the oldest record, or where the filter's `since_ms` and `last` say.
LogCursor starting_cursor(Database& database, const LogFilter& filter);

// Throws unless the cursor is of this log, and nothing after it has been pruned.
void check_cursor(Database& database, const LogCursor& cursor);

struct BatchBounds {
  std::int64_t through_seq = std::numeric_limits<std::int64_t>::max();
  // Stops short of a run that began just now and has no container yet, since its first records would lack the id.
  bool awaits_containers = false;
};

struct ExportedBatch {
  LogCursor end;               // has moved past the records that did not match, too; unmoved if there is nothing new
  bool is_past_until = false;  // the next record is later than the filter's `until_ms`
};

// Checks the cursor, and exports what matches among the next records: at most 1,000, and about 1M as they are stored.
// The filter's `last` is not used.
ExportedBatch export_batch(Database& database, const LogCursor& cursor, LogFilter filter, const BatchBounds& bounds,
                           const std::function<void(const ExportedRecord&)>& each);

}  // namespace keepup
