#include "guest/cgroup.h"

#include <sys/resource.h>
#include <sys/utsname.h>

#include <cstring>

#include "base/error.h"
#include "base/files.h"

namespace keepup::guest {
namespace {

std::string read_control(const char* version_2, const char* version_1) {
  const std::string text = best_effort::read_file(cat("/sys/fs/cgroup/", version_2));
  return text.empty() ? best_effort::read_file(cat("/sys/fs/cgroup/", version_1)) : text;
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
  const std::string period = read_control("cpu.max", "cpu/cpu.cfs_period_us");
  ready.cpu_share = limit_in(read_control("cpu.max", "cpu/cpu.cfs_quota_us")) * 100'000 /
                    std::max<std::int64_t>(limit_in(period.substr(period.find(' ') + 1)), 1);
}

LimitHits read_limit_hits() {
  return {counter_in(read_control("memory.events", "memory/memory.oom_control"), "oom_kill "),
          counter_in(read_control("pids.events", "pids/pids.events"), "max ")};
}

void enter_cgroups(const std::vector<Fd>& procs_files) {
  for (const Fd& procs_file : procs_files) {
    if (!write_all(procs_file.get(), "0")) throw system_error("cannot enter a cgroup");
  }
}

std::int64_t limit_processes(std::int64_t most) {
  // Before Linux 5.14 the user's processes outside the sandbox would count too.
  utsname kernel{};
  uname(&kernel);
  rlimit limit{};
  if (strverscmp(kernel.release, "5.14") < 0 || getrlimit(RLIMIT_NPROC, &limit) != 0) return 0;
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, static_cast<rlim_t>(most));
  return setrlimit(RLIMIT_NPROC, &limit) == 0 ? most : 0;
}

}  // namespace keepup::guest
