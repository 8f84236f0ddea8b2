#include "store/cursor.h"

#include "base/error.h"
#include "base/scope_exit.h"
#include "digest/digest.h"

namespace keepup {
namespace {

std::string hash_of_nothing() { return std::string(64, '0'); }

// The place after the newest record that is older than record `seq`.
LogCursor cursor_before(Database& database, std::int64_t seq) {
  const PruneEvent pruned = last_prune(database);
  LogCursor cursor{pruned.through, pruned.through_hash};
  database.query("SELECT seq, hash FROM log WHERE seq < ? ORDER BY seq DESC LIMIT 1", {seq}, [&](const Row& row) {
    cursor = {row.integer(0), row.text(1)};
  });
  return cursor;
}

bool may_get_container_soon(Database& database, const std::string& run, std::int64_t began_ms) {
  constexpr std::int64_t longest_wait_ms = 5000;
  const std::int64_t age_ms = now_ms() - began_ms;
  return age_ms >= 0 && age_ms < longest_wait_ms &&
         database.integer(
             "SELECT count(*) FROM log WHERE run = ? AND (event IN ('start', 'exit') OR "
             "body LIKE '{\"action\":\"check\"%' OR body LIKE '{\"action\":\"apply\"%')",
             {run}) == 0;
}

ExportedBatch measure_batch(Database& database, const LogCursor& cursor, std::int64_t until_ms,
                            const BatchBounds& bounds) {
  constexpr std::int64_t most_records = 1000;
  constexpr std::int64_t most_bytes = 1 << 20;
  ExportedBatch batch{cursor};
  std::int64_t bytes = 0;
  bool has_ended = false;
  database.query(
      "SELECT seq, hash, time, run, event, length(body) FROM log WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?",
      {cursor.seq, bounds.through_seq, most_records}, [&](const Row& row) {
        if (has_ended) return;
        batch.is_past_until = until_ms != 0 && row.integer(2) > until_ms;
        has_ended = batch.is_past_until || bytes >= most_bytes ||
                    (bounds.awaits_containers && row.text(4) == RunEvent::event &&
                     may_get_container_soon(database, row.text(3), row.integer(2)));
        if (has_ended) return;
        batch.end = {row.integer(0), row.text(1)};
        bytes += row.integer(5);
      });
  return batch;
}

}  // namespace

std::string LogCursor::text() const { return cat(seq, ':', seq == 0 ? hash_of_nothing() : hash); }

LogCursor parse_cursor(std::string_view text) {
  text = trim(text);
  const std::size_t colon = text.find(':');
  const std::int64_t seq = parse_integer(text.substr(0, colon)).value_or(-1);
  const std::string hash = colon == std::string_view::npos ? "" : lower(text.substr(colon + 1));
  if (seq < 0 || !is_sha256(hash) || (seq == 0 && hash != hash_of_nothing())) {
    throw Error(cat("'", abridged(text, 100), "' is not a cursor"),
                "a cursor is SEQ:HASH, the number and the 64-digit hash of the last record that was received");
  }
  return {seq, seq == 0 ? "" : hash};
}

LogCursor starting_cursor(Database& database, const LogFilter& filter) {
  std::int64_t first = database.integer(
      "SELECT coalesce((SELECT seq FROM log WHERE time >= ? ORDER BY seq LIMIT 1), (SELECT max(seq) + 1 FROM log))",
      {filter.since_ms});
  if (filter.last > 0) {
    LogFilter oldest_of_them = filter;
    oldest_of_them.first = 1;
    read_records(database, oldest_of_them, [&](const StoredRecord& record) { first = record.seq; });
  }
  return cursor_before(database, first);
}

void check_cursor(Database& database, const LogCursor& cursor) {
  if (database.integer("SELECT count(*) FROM log WHERE seq = ? AND hash = ?", {cursor.seq, cursor.hash}) > 0) return;
  const PruneEvent pruned = last_prune(database);
  const LogCursor oldest{pruned.through, pruned.through_hash};
  if (cursor.seq == oldest.seq && cursor.hash == oldest.hash) return;
  const std::string remedy = cat("run this once with --after-cursor ", oldest.text());
  if (cursor.seq < oldest.seq) {
    throw Error(cat("records ", cursor.seq + 1, " to ", oldest.seq, ", which follow the cursor ", cursor.text(),
                    ", have been pruned"),
                cat("to accept the gap and go on from the oldest record, ", remedy));
  }
  const std::int64_t newest = newest_record(database);
  throw Error(cat("the cursor ", cursor.text(), " is not of the log in ", database.state_folder(), ", ",
                  cursor.seq > newest ? cat("which has no record ", cursor.seq)
                                      : cat("whose record ", cursor.seq, " is another one")),
              cat("check the user and XDG_STATE_HOME; if the log was replaced and you want all of it, ", remedy));
}

ExportedBatch export_batch(Database& database, const LogCursor& cursor, LogFilter filter, const BatchBounds& bounds,
                           const std::function<void(const ExportedRecord&)>& each) {
  // One transaction, so that no prune can come between the check and the reading.
  database.execute("BEGIN");
  const ScopeExit end_read([&] { database.end_transaction(); });
  check_cursor(database, cursor);
  ExportedBatch batch = measure_batch(database, cursor, filter.until_ms, bounds);
  filter.last = 0;
  filter.after_seq = cursor.seq;
  filter.through_seq = batch.end.seq;
  if (batch.end.seq > cursor.seq) export_with_runs(database, filter, each);
  return batch;
}

}  // namespace keepup
