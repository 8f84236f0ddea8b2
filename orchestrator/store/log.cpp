#include "store/log.h"

#include <limits>

#include "base/error.h"
#include "base/scope_exit.h"
#include "base/units.h"
#include "digest/digest.h"
#include "git/layout.h"
#include "store/json_forms.h"
#include "store/registry.h"

namespace keepup {
namespace {

std::string chain_hash(const std::string& previous, std::int64_t seq, std::int64_t time, const std::string& run,
                       std::string_view event, const std::string& body) {
  return sha256_hex(cat(previous, '\n', seq, '\n', time, '\n', run, '\n', event, '\n', body));
}

}  // namespace

void append_event(Database& database, const std::string& run, const LogEvent& event, Database::Commit commit) {
  append_record(database, run, event_name(event), to_json(event).dump(), commit);
}

void append_record(Database& database, const std::string& run, std::string_view event, const std::string& body,
                   Database::Commit commit) {
  database.transaction(commit, [&] {
    std::string previous;
    database.query("SELECT hash FROM log ORDER BY seq DESC LIMIT 1", {},
                   [&](const Row& row) { previous = row.text(0); });
    // Numbers are never reused, so records cut from the end leave a gap that the next one shows.
    const std::int64_t seq = database.integer("SELECT seq FROM sqlite_sequence WHERE name = 'log'") + 1;
    const std::int64_t time = now_ms();
    database.execute("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)",
                     {seq, time, run, std::string(event), body, chain_hash(previous, seq, time, run, event, body)});
  });
}

void read_records(Database& database, const LogFilter& filter, const std::function<void(const StoredRecord&)>& each) {
  std::string sql = "SELECT seq, time, run, event, hash, body FROM log WHERE time BETWEEN ? AND ?";
  std::vector<SqlValue> values{filter.since_ms,
                               filter.until_ms != 0 ? filter.until_ms : std::numeric_limits<std::int64_t>::max()};
  for (const auto& [column, wanted] : {std::pair{"run", filter.run},
                                       {"body ->> 'kind'", filter.kind ? name_of(*filter.kind) : ""},
                                       {"body ->> 'decision'", filter.effect ? name_of(*filter.effect) : ""}}) {
    if (wanted.empty()) continue;
    sql += cat(" AND ", column, " = ?");
    values.emplace_back(wanted);
  }
  if (filter.kind || filter.effect || filter.only_decisions) sql += " AND event = 'decision'";
  if (!filter.project.empty()) {
    sql +=
        " AND (body ->> 'project' IN (?, ?) OR EXISTS (SELECT 1 FROM log AS opening WHERE opening.run = log.run AND "
        "log.run != '' AND opening.event = 'run' AND opening.body ->> 'workspace' = ?))";
    values.insert(values.end(), {filter.project, repository_of(filter.project), filter.project});
  }
  if (filter.after_seq > 0) {
    sql += " AND seq > ?";
    values.emplace_back(filter.after_seq);
  }
  if (filter.through_seq > 0) {
    sql += " AND seq <= ?";
    values.emplace_back(filter.through_seq);
  }
  if (filter.last > 0) {
    sql = cat("SELECT * FROM (", sql, " ORDER BY seq DESC LIMIT ?)");
    values.emplace_back(filter.last);
  }

  values.emplace_back(filter.first > 0 ? filter.first : -1);
  database.query(cat(sql, " ORDER BY seq LIMIT ?"), values, [&](const Row& row) {
    each({row.integer(0), row.integer(1), row.text(2), row.text(3), row.text(4), row.text(5)});
  });
}

std::int64_t newest_record(Database& database) { return database.integer("SELECT max(seq) FROM log"); }

void read_events(Database& database, const LogFilter& filter,
                 const std::function<void(const StoredRecord&, const LogEvent&)>& each) {
  read_records(database, filter, [&](const StoredRecord& record) {
    if (const auto event = parse_event(record.event, Json::parse_or_null(record.body))) each(record, *event);
  });
}

PruneEvent last_prune(Database& database) {
  PruneEvent last;
  database.query(
      "SELECT body ->> 'through', body ->> 'through_hash' FROM log WHERE run = '' AND event = 'prune' ORDER BY seq "
      "DESC LIMIT 1",
      {}, [&](const Row& row) { last = {.through = row.integer(0), .through_hash = row.text(1)}; });
  return last;
}

std::vector<DraftEvent> draft_events(Database& database, const std::string& project, const std::string& name) {
  std::vector<DraftEvent> found;
  database.query(
      "SELECT body FROM log WHERE run = '' AND event = 'draft' AND body ->> 'project' = ? AND body ->> 'name' = ? "
      "AND body ->> 'outcome' = 'done' ORDER BY seq",
      {project, name}, [&](const Row& row) {
        if (const auto event = parse_event(DraftEvent::event, Json::parse_or_null(row.text(0))))
          found.push_back(std::get<DraftEvent>(*event));
      });
  return found;
}

std::string find_run(Database& database, const std::string& reference) {
  Strings runs;
  const auto collect = [&](const Row& row) { runs.push_back(row.text(0)); };
  if (reference == "last") {
    // A set-up begins after the run that it is for.
    database.query(
        "SELECT run FROM log WHERE event = 'run' AND body NOT LIKE '{\"action\":\"setup\"%' ORDER BY seq DESC LIMIT 1",
        {}, collect);
  } else {
    database.query("SELECT run FROM log WHERE run >= ? AND run < ? AND event = 'run' LIMIT 2",
                   {reference, cat(reference, '~')}, collect);
  }
  if (runs.empty()) throw Error(cat("no run matches '", reference, "'"), "'keepup audit show' lists the runs");
  if (runs.size() > 1)
    throw Error(cat("'", reference, "' is ambiguous: several runs start with it"), "give more of the id");
  return runs.front();
}

PruneEvent prune_log(Database& database, std::int64_t before_ms, const std::string& user) {
  PruneEvent pruned;
  database.transaction(Database::Commit::on_disk, [&] {
    std::int64_t through = database.integer(
        "SELECT coalesce((SELECT min(seq) - 1 FROM log WHERE time >= ?), max(seq)) FROM log", {before_ms});
    for (const LiveSandbox& live : live_sandboxes(database.state_folder())) {
      through = std::min(through, database.integer("SELECT coalesce(min(seq) - 1, ?) FROM log WHERE run = ?",
                                                   {through, live.summary.id}));
    }
    const std::string straddling =
        "SELECT coalesce(min(seq) - 1, ?1) FROM log WHERE seq <= ?1 AND run IN (SELECT run FROM log WHERE seq > ?1 AND "
        "run != '')";
    for (std::int64_t before = -1; through != std::exchange(before, through);)
      through = database.integer(straddling, {through});
    database.query("SELECT hash, (SELECT count(*) FROM log WHERE seq <= ?1) FROM log WHERE seq = ?1", {through},
                   [&](const Row& row) {
                     pruned = {row.integer(1), through, row.text(0), user};
                   });
    if (pruned.through == 0) return;
    append_event(database, "", pruned);
    database.execute("DELETE FROM log WHERE seq <= ?", {through});
    // The newest row stays, so that its number is not given out again.
    database.execute(
        "DELETE FROM approvals WHERE status != 'pending' AND asked < ? AND number < (SELECT max(number) FROM "
        "approvals)",
        {before_ms});
  });
  return pruned;
}

LogIntegrity verify_log(Database& database, const std::string& saved_head) {
  LogIntegrity result;
  // A read of several statements must not straddle a prune.
  database.execute("BEGIN");
  const ScopeExit end_read([&] { database.end_transaction(); });
  // The chain starts where the last prune left it. The `prune` record is itself in the chain, so it is checked below
  // like any other.
  const PruneEvent pruned = last_prune(database);
  result.pruned = pruned.through;
  result.head = pruned.through_hash;
  bool head_seen = saved_head.empty() || saved_head == result.head;
  database.query("SELECT seq, time, run, event, body, hash FROM log ORDER BY seq", {}, [&](const Row& row) {
    if (!result.problem.empty()) return;
    const std::int64_t seq = row.integer(0);
    if (const std::int64_t expected = result.pruned + result.records + 1; seq != expected) {
      result.problem = cat("record ", expected, " is missing");
    } else if (chain_hash(result.head, seq, row.integer(1), row.text(2), row.text(3), row.text(4)) != row.text(5)) {
      result.problem = cat("record ", seq, " was edited or moved");
    } else {
      ++result.records;
      result.head = row.text(5);
      head_seen = head_seen || result.head == saved_head;
    }
  });
  if (result.problem.empty() && !head_seen) {
    result.problem = cat("no record has the saved head ", saved_head, ": the log was cut short or rewritten",
                         result.pruned > 0 ? ", or pruned past it" : "");
  }
  return result;
}

}  // namespace keepup
