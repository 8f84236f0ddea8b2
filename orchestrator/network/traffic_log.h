// Logs how much each place was sent and gave back.
#pragma once

#include "gate/run_log.h"
#include "network/relay_context.h"

namespace keepup {

// Adds up connections to the same place, so that a thousand of them are one record. Thread-safe.
class TrafficLog {
 public:
  void add(const Endpoint& endpoint, const Traffic& traffic, Clock::time_point began);
  // Logs and forgets the totals. Gives a line for each place that could not be reached.
  Strings flush(const RunLog& log);

 private:
  struct Totals {
    std::int64_t count = 0;
    std::int64_t sent = 0;
    std::int64_t received = 0;
    Clock::duration duration{0};
    std::string failure;
  };

  std::mutex mutex_;
  std::map<std::tuple<std::string, std::uint16_t, std::string>, Totals> totals_;
};

}  // namespace keepup
