#include "store/export.h"

namespace keepup {
namespace {

// A launch is decided before its container exists, so the ids come from the later `start` record.
Json sandbox_of(Database& database, const std::string& run) {
  Json sandbox;
  database.query("SELECT body FROM log WHERE run = ? AND event IN ('run', 'start') ORDER BY event", {run},
                 [&](const Row& row) { sandbox.merge(Json::parse_or_null(row.text(0))["sandbox"]); });
  return sandbox;
}

}  // namespace

void export_records(Database& database, const LogFilter& filter, const std::function<void(const Json&)>& each) {
  constexpr std::size_t most_kept = 128;
  std::map<std::string, Json> sandboxes;
  read_records(database, filter, [&](const StoredRecord& stored) {
    Json record = Json::object({{"seq", stored.seq},
                                {"time", format_time(stored.time_ms)},
                                {"run", stored.run},
                                {"event", stored.event},
                                {"hash", stored.hash}});
    record.merge(Json::parse_or_null(stored.body));
    if (stored.event == DecisionEvent::event || stored.event == RunEvent::event) {
      if (sandboxes.size() > most_kept) sandboxes.clear();
      const auto [known, added] = sandboxes.try_emplace(stored.run);
      if (added) known->second = sandbox_of(database, stored.run);
      record.set("sandbox", known->second);
    }
    each(record);
  });
}

}  // namespace keepup
