#include "store/export.h"

namespace keepup {
namespace {

// A launch is decided before its container exists, so the ids come from the later `start` record.
Json outline_of_run(Database& database, const std::string& run) {
  constexpr std::size_t longest_command = 1000;
  Json outline;
  if (run.empty()) return outline;
  Json sandbox;
  database.query("SELECT event, body FROM log WHERE run = ? AND event IN ('run', 'start') ORDER BY event", {run},
                 [&](const Row& row) {
                   const Json body = Json::parse_or_null(row.text(1));
                   sandbox.merge(body["sandbox"]);
                   if (row.text(0) != RunEvent::event) return;
                   for (const char* name : {"user", "action", "workspace"}) outline.set(name, body[name]);
                   outline.set("command", abridged(body["command"].text(), longest_command));
                 });
  return outline.set("sandbox", std::move(sandbox));
}

}  // namespace

void export_with_runs(Database& database, const LogFilter& filter,
                      const std::function<void(const ExportedRecord&)>& each) {
  constexpr std::size_t most_kept = 128;
  std::map<std::string, Json> runs;
  read_records(database, filter, [&](const StoredRecord& stored) {
    if (runs.size() > most_kept) runs.clear();
    const auto [known, added] = runs.try_emplace(stored.run);
    if (added) known->second = outline_of_run(database, stored.run);
    // The outline is lent and then taken back, since a copy of its mounts for each record would slow the export.
    ExportedRecord one{.record = Json::object({{"seq", stored.seq},
                                               {"time", format_time(stored.time_ms)},
                                               {"run", stored.run},
                                               {"event", stored.event},
                                               {"hash", stored.hash}}),
                       .time_ms = stored.time_ms,
                       .run = std::move(known->second)};
    one.record.merge(Json::parse_or_null(stored.body));
    if (stored.event == DecisionEvent::event || stored.event == RunEvent::event)
      one.record.set("sandbox", one.run["sandbox"]);
    each(one);
    known->second = std::move(one.run);
  });
}

void export_records(Database& database, const LogFilter& filter, const std::function<void(const Json&)>& each) {
  export_with_runs(database, filter, [&](const ExportedRecord& one) { each(one.record); });
}

}  // namespace keepup
