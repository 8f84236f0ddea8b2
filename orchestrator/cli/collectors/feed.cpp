#include "cli/collectors/feed.h"

#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "cli/collectors/cursor_file.h"
#include "cli/collectors/delivery.h"
#include "cli/report.h"

namespace keepup::cli {
namespace {

volatile std::sig_atomic_t deferred_signal = 0;

void die_of_deferred_signal(int /*alarm*/) {
  std::signal(deferred_signal, SIG_DFL);
  std::raise(deferred_signal);
}

// A batch is given time to finish, so that no line is cut and none is sent twice. The alarm is for a reader that has
// stalled.
void defer_signal(int number) {
  constexpr unsigned grace_seconds = 2;
  if (deferred_signal != 0) return;
  deferred_signal = number;
  std::signal(SIGALRM, die_of_deferred_signal);
  alarm(grace_seconds);
}

void defer_stop_signals() {
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(number, defer_signal) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

// Nothing when there is no cursor to resume from.
std::optional<LogCursor> checked_cursor(Database& database, const FeedOptions& options,
                                        const std::optional<CursorFile>& file) {
  std::optional<LogCursor> cursor = options.after || !file ? options.after : file->load();
  try {
    if (cursor) check_cursor(database, *cursor);
  } catch (const Error& error) {
    throw error.at(options.after ? "--after-cursor" : file->path());
  }
  return cursor;
}

}  // namespace

void feed_log(Database& database, LogFilter filter, const RowFormat& format, const FeedOptions& options) {
  std::optional<CursorFile> file;
  if (!options.cursor_file.empty()) file.emplace(options.cursor_file);
  const std::optional<LogCursor> resumed = checked_cursor(database, options, file);
  LogCursor cursor = resumed ? *resumed : starting_cursor(database, filter);
  if (resumed) filter.since_ms = 0;
  if (file) {
    file->save(cursor);
    // A reader that has gone is then reported, like any other failure to deliver.
    std::signal(SIGPIPE, SIG_IGN);
  }
  defer_stop_signals();
  end_cut_line();
  if (!output_has_content()) print(format.header);
  flush_output();

  const BatchBounds bounds =
      options.follows ? BatchBounds{.awaits_containers = true} : BatchBounds{.through_seq = newest_record(database)};
  while (deferred_signal == 0) {
    // Asked first, so that all of a deleted log is still written before the error.
    const bool is_in_place = database.is_in_place();
    const bool is_over = filter.until_ms != 0 && now_ms() > filter.until_ms;
    // The rows are gathered before they are printed, or a slow reader would keep a transaction open.
    std::string rows;
    const ExportedBatch batch = export_batch(database, cursor, filter,
                                             {bounds.through_seq, bounds.awaits_containers && is_in_place && !is_over},
                                             [&](const ExportedRecord& one) { rows += format.row(one); });
    if (batch.end.seq > cursor.seq) {
      // A power cut must not take records out of the log that a cursor has already passed.
      database.sync();
      print(rows);
      flush_output();
      cursor = batch.end;
      if (file) {
        await_delivery();
        file->save(cursor);
      }
    } else if (options.follows && !is_in_place) {
      throw Error(cat("the log in ", database.state_folder(), " was deleted or replaced after record ", cursor.seq),
                  "to follow the new log from its start, remove any cursor file and run this again");
    } else if (!options.follows || is_over || batch.is_past_until ||
               reader_leaves_within(std::chrono::milliseconds(200))) {
      return;
    }
  }
  die_of_deferred_signal(0);
}

}  // namespace keepup::cli
