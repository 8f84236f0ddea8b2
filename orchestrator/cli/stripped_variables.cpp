#include "cli/stripped_variables.h"

#include <unistd.h>

#include "base/files.h"

namespace keepup::cli {
namespace {

Environment locating_variables(Environment environment) {
  std::erase_if(environment, [](const auto& entry) {
    return !entry.first.starts_with("XDG_") && !entry.first.starts_with("DOCKER_");
  });
  return environment;
}

// The first number after a label in /proc/PID/status.
std::int64_t status_number(const std::string& status, const std::string& label) {
  const std::size_t start = status.find(cat('\n', label, ":\t"));
  if (start == std::string::npos) return -1;
  const std::string rest = status.substr(start + label.size() + 3);
  return parse_integer(rest.substr(0, rest.find_first_of("\t\n"))).value_or(-1);
}

}  // namespace

Environment stripped_variables(const Environment& own) {
  if (!locating_variables(own).empty()) return {};
  for (std::int64_t pid = getppid(); pid > 0;) {
    const std::string status = best_effort::read_file(cat("/proc/", pid, "/status"));
    if (status_number(status, "Uid") != getuid()) break;
    // A client that guards its memory cannot be read, but what started it can.
    const Environment theirs = to_environment(split(best_effort::read_file(cat("/proc/", pid, "/environ")), '\0'));
    if (!theirs.empty() && variable(theirs, "HOME") != variable(own, "HOME")) break;
    if (Environment found = locating_variables(theirs); !found.empty()) return found;
    pid = status_number(status, "PPid");
  }
  return {};
}

}  // namespace keepup::cli
