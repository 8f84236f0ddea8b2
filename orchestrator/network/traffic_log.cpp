#include "network/traffic_log.h"

namespace keepup {

void TrafficLog::add(const Endpoint& endpoint, const Traffic& traffic, Clock::time_point began) {
  const std::lock_guard lock(mutex_);
  Totals& totals = totals_[{endpoint.host, endpoint.port, traffic.address}];
  totals = {totals.count + 1, totals.sent + traffic.sent, totals.received + traffic.received,
            totals.duration + (Clock::now() - began), traffic.failure.empty() ? totals.failure : traffic.failure};
}

Strings TrafficLog::flush(const RunLog& log) {
  constexpr std::size_t most_lines = 10;
  std::unique_lock lock(mutex_);
  const auto all = std::exchange(totals_, {});
  lock.unlock();
  const Redactor& redact = log.redact;
  Strings failures;
  for (const auto& [place, totals] : all) {
    const auto& [host, port, address] = place;
    log.note(ConnectionEvent{.host = redact(host),
                             .port = port,
                             .address = address,
                             .count = totals.count,
                             .bytes_sent = totals.sent,
                             .bytes_received = totals.received,
                             .duration_ms = std::chrono::ceil<Duration>(totals.duration).count(),
                             .error = redact(totals.failure)});
    if (!totals.failure.empty() && failures.size() < most_lines)
      failures.push_back(redact(cat(host, ':', port, " was allowed, but: ", totals.failure)));
  }
  return failures;
}

}  // namespace keepup
