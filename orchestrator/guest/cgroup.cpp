#include "guest/cgroup.h"

#include "base/files.h"

namespace keepup::guest {
namespace {

std::string read_control(const char* version_2, const char* version_1) {
  const std::string text = read_file_or_empty(cat("/sys/fs/cgroup/", version_2));
  return text.empty() ? read_file_or_empty(cat("/sys/fs/cgroup/", version_1)) : text;
}

// Version 1 writes "no limit" as -1 or as a huge number, and version 2 as "max".
std::int64_t limit_in(const std::string& text) {
  const std::int64_t value = parse_integer(text.substr(0, text.find_first_of(" \n"))).value_or(0);
  return value > 0 && value < (std::int64_t{1} << 60U) ? value : 0;
}

std::int64_t counter_in(const std::string& text, std::string_view label) {
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with(label)) return limit_in(line.substr(label.size()));
  }
  return 0;
}

}  // namespace

void read_limits(wire::Ready& ready) {
  ready.memory = limit_in(read_control("memory.max", "memory/memory.limit_in_bytes"));
  ready.pids = limit_in(read_control("pids.max", "pids/pids.max"));
  ready.cpu_limited = limit_in(read_control("cpu.max", "cpu/cpu.cfs_quota_us")) > 0;
}

LimitHits read_limit_hits() {
  return {counter_in(read_control("memory.events", "memory/memory.oom_control"), "oom_kill "),
          counter_in(read_control("pids.events", "pids/pids.events"), "max ")};
}

}  // namespace keepup::guest
