// Writes the log to stdout from a cursor onwards, for `audit export` with `--follow` or a cursor. Every record is
// written at least once, however the export is ended and resumed.
#pragma once

#include "store/cursor.h"

namespace keepup::cli {

struct RowFormat {
  std::string header;
  std::function<std::string(const ExportedRecord&)> row;  // with its line end
};

struct FeedOptions {
  std::optional<LogCursor> after;  // takes the place of the one in the file
  std::string cursor_file;
  bool follows = false;
};

// With a cursor to resume from, the filter's `since_ms` and `last` are not used, as they would leave a gap.
// A signal to stop ends the process by that signal, after the batch that is being written.
void feed_log(Database& database, LogFilter filter, const RowFormat& format, const FeedOptions& options);

}  // namespace keepup::cli
