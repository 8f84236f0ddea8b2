#include "store/log.h"

#include <limits>

#include "base/digest.h"
#include "base/error.h"
#include "base/scope_exit.h"
#include "base/units.h"
#include "store/registry.h"

namespace keepup {
namespace {

std::string chain_hash(const std::string& previous, std::int64_t seq, std::int64_t time, const std::string& run,
                       const std::string& event, const std::string& body) {
  return sha256_hex(cat(previous, '\n', seq, '\n', time, '\n', run, '\n', event, '\n', body));
}

// A launch is decided before its container exists, so the ids come from the later `start` record.
Json sandbox_of(Database& database, const std::string& run) {
  Json sandbox;
  database.query("SELECT body FROM log WHERE run = ? AND event IN ('run', 'start') ORDER BY event", {run},
                 [&](const Row& row) { sandbox.merge(Json::parse_or_null(row.text(0))["sandbox"]); });
  return sandbox;
}

}  // namespace

void append_record(Database& database, const std::string& run, const std::string& event, const Json& body,
                   Database::Commit commit) {
  const std::string text = body.dump();
  database.transaction(commit, [&] {
    std::string previous;
    database.query("SELECT hash FROM log ORDER BY seq DESC LIMIT 1", {},
                   [&](const Row& row) { previous = row.text(0); });
    // Numbers are never reused, so records cut from the end leave a gap that the next one shows.
    const std::int64_t seq = database.integer("SELECT seq FROM sqlite_sequence WHERE name = 'log'") + 1;
    const std::int64_t time = now_ms();
    database.execute("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)",
                     {seq, time, run, event, text, chain_hash(previous, seq, time, run, event, text)});
  });
}

void read_records(Database& database, const LogFilter& filter, const std::function<void(const Json&)>& each) {
  std::string sql = "SELECT seq, time, run, event, hash, body FROM log WHERE time BETWEEN ? AND ?";
  std::vector<SqlValue> values{filter.since_ms,
                               filter.until_ms != 0 ? filter.until_ms : std::numeric_limits<std::int64_t>::max()};
  for (const auto& [column, wanted] :
       {std::pair{"run", &filter.run}, {"body ->> 'kind'", &filter.kind}, {"body ->> 'decision'", &filter.decision}}) {
    if (wanted->empty()) continue;
    sql += cat(" AND ", column, " = ?");
    values.emplace_back(*wanted);
  }
  if (!filter.kind.empty() || !filter.decision.empty() || filter.only_decisions) sql += " AND event = 'decision'";
  if (filter.after_seq > 0) {
    sql += " AND seq > ?";
    values.emplace_back(filter.after_seq);
  }
  if (filter.last > 0) {
    sql = cat("SELECT * FROM (", sql, " ORDER BY seq DESC LIMIT ?)");
    values.emplace_back(filter.last);
  }
  constexpr std::size_t most_kept = 128;
  std::map<std::string, Json> sandboxes;
  values.emplace_back(filter.first > 0 ? filter.first : -1);
  database.query(cat(sql, " ORDER BY seq LIMIT ?"), values, [&](const Row& row) {
    const std::string run = row.text(2);
    Json record = Json::object({{"seq", row.integer(0)},
                                {"time", format_time(row.integer(1))},
                                {"run", run},
                                {"event", row.text(3)},
                                {"hash", row.text(4)}});
    record.merge(Json::parse_or_null(row.text(5)));
    if (row.text(3) == "decision" || row.text(3) == "run") {
      if (sandboxes.size() > most_kept) sandboxes.clear();
      const auto [known, added] = sandboxes.try_emplace(run);
      if (added) known->second = sandbox_of(database, run);
      record.set("sandbox", known->second);
    }
    each(record);
  });
}

std::string find_run(Database& database, const std::string& reference) {
  Strings runs;
  const auto collect = [&](const Row& row) { runs.push_back(row.text(0)); };
  if (reference == "last") {
    database.query("SELECT run FROM log WHERE event = 'run' ORDER BY seq DESC LIMIT 1", {}, collect);
  } else {
    database.query("SELECT run FROM log WHERE run >= ? AND run < ? AND event = 'run' LIMIT 2",
                   {reference, cat(reference, '~')}, collect);
  }
  if (runs.empty()) throw Error(cat("no run matches '", reference, "'"), "'keepup audit show' lists the runs");
  if (runs.size() > 1)
    throw Error(cat("'", reference, "' is ambiguous: several runs start with it"), "give more of the id");
  return runs.front();
}

Json prune_log(Database& database, std::int64_t before_ms, const std::string& user) {
  Json body = Json::object({{"removed", 0}});
  database.transaction(Database::Commit::on_disk, [&] {
    std::int64_t through = database.integer(
        "SELECT coalesce((SELECT min(seq) - 1 FROM log WHERE time >= ?), max(seq)) FROM log", {before_ms});
    for (const Json& live : live_sandboxes(database.state_folder())) {
      through = std::min(through, database.integer("SELECT coalesce(min(seq) - 1, ?) FROM log WHERE run = ?",
                                                   {through, live["id"].text()}));
    }
    const std::string straddling =
        "SELECT coalesce(min(seq) - 1, ?1) FROM log WHERE seq <= ?1 AND run IN (SELECT run FROM log WHERE seq > ?1 AND "
        "run != '')";
    for (std::int64_t before = -1; through != std::exchange(before, through);)
      through = database.integer(straddling, {through});
    database.query(
        "SELECT hash, (SELECT count(*) FROM log WHERE seq <= ?1) FROM log WHERE seq = ?1", {through},
        [&](const Row& row) {
          body = Json::object(
              {{"removed", row.integer(1)}, {"through", through}, {"through_hash", row.text(0)}, {"user", user}});
        });
    if (body["through"].is_null()) return;
    append_record(database, "", "prune", body);
    database.execute("DELETE FROM log WHERE seq <= ?", {through});
    // The newest row stays, so that its number is not given out again.
    database.execute(
        "DELETE FROM approvals WHERE status != 'pending' AND asked < ? AND number < (SELECT max(number) FROM "
        "approvals)",
        {before_ms});
  });
  return body;
}

Verification verify_log(Database& database, const std::string& saved_head) {
  Verification result;
  // A read of several statements must not straddle a prune.
  database.execute("BEGIN");
  const ScopeExit end_read([&] { database.end_transaction(); });
  // That record is itself in the chain, so it is checked below like any other.
  database.query(
      "SELECT body ->> 'through', body ->> 'through_hash' FROM log WHERE run = '' AND event = 'prune' ORDER BY seq "
      "DESC LIMIT 1",
      {}, [&](const Row& row) {
        result.pruned = row.integer(0);
        result.head = row.text(1);
      });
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
