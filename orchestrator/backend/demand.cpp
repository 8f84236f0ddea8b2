#include "backend/demand.h"

#include "base/text.h"

namespace keepup {

void Demand::note_request(Clock::time_point now) {
  while (!bursts_.empty() && now - bursts_.front().last_run > memory) bursts_.pop_front();
  if (bursts_.empty() || now > burst_ends_) bursts_.emplace_back();
  bursts_.back() = {bursts_.back().runs + 1, now};
  note_served(now);
}

std::size_t Demand::largest_burst(Clock::time_point now) const {
  std::size_t largest = 0;
  for (const Burst& burst : bursts_) {
    if (now - burst.last_run <= memory) largest = std::max(largest, burst.runs);
  }
  return largest;
}

std::size_t spares_within_memory(const std::string& meminfo) {
  // Under an engine most of a spare is the engine's own process that watches over it.
  constexpr std::int64_t kibibytes_each = 16 << 10;
  constexpr std::int64_t share = 20;
  std::int64_t available = 0;
  for (const std::string& line : split(meminfo, '\n')) {
    const Strings words = line.starts_with("MemAvailable:") ? split(line, ' ') : Strings{};
    if (words.size() > 2) available = parse_integer(words[words.size() - 2]).value_or(0);
  }
  return static_cast<std::size_t>(std::max<std::int64_t>(available / share / kibibytes_each, 1));
}

}  // namespace keepup
