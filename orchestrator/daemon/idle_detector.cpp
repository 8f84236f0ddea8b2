#include "daemon/idle_detector.h"

#include <utility>

#include "base/files.h"

namespace keepup {
namespace {

// The idle time of all processors together. It is the second number in /proc/uptime, in seconds with two decimals.
Duration idle_time() {
  const Strings numbers = split(trim(best_effort::read_file("/proc/uptime")), ' ');
  return Duration(numbers.size() < 2 ? 0 : 10 * parse_integer(replace_all(numbers[1], ".", "")).value_or(0));
}

}  // namespace

IdleDetector::IdleDetector() : idle_(idle_time()) {}

bool IdleDetector::is_idle() {
  // Making a container takes about 0.2 s of processor time, which is by then a fiftieth of the command's at most.
  constexpr std::chrono::seconds longest_wait(10);
  const auto now = Clock::now();
  if (now - began_ > longest_wait) return true;
  const Duration idle_before = std::exchange(idle_, idle_time());
  return idle_ - idle_before >= (now - std::exchange(looked_, now)) * 3 / 4;
}

}  // namespace keepup
