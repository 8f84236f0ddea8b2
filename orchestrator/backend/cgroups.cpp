#include "backend/cgroups.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>

#include "backend/user_scope.h"
#include "base/files.h"
#include "base/path.h"

namespace keepup {
namespace {

constexpr const char* cgroup_root = "/sys/fs/cgroup";
constexpr std::int64_t cpu_period = 100'000;

// Where new cgroups go, by controller; under version 2 there is one place, and its key is empty.
std::map<std::string, std::string> cgroup_parents() {
  std::map<std::string, std::string> found;
  for (const std::string& line : split(best_effort::read_file("/proc/self/cgroup"), '\n')) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    const std::string own = line.substr(second + 1);
    // In version 2 a cgroup that holds processes can have no limited children, so they become its siblings.
    if (first == second && best_effort::exists(child_of(cgroup_root, "cgroup.controllers")))
      found[""] = absolute_path(cat(cgroup_root, parent_of(own)), "/");
    for (const std::string& controller : split(line.substr(first, second - first), ',')) {
      if (contains(std::array{"memory", "pids", "cpu"}, controller))
        found[controller] = absolute_path(cat(cgroup_root, '/', controller, own), "/");
    }
  }
  return found;
}

// The files to write, in order. Zero means that the limit is not wanted.
std::vector<std::pair<const char*, std::string>> controls(const std::string& controller, const Limits& limits) {
  const std::int64_t quota = std::llround(limits.cpus * cpu_period);
  std::vector<std::pair<const char*, std::string>> all;
  if (limits.pids > 0 && (controller.empty() || controller == "pids")) all.emplace_back("pids.max", cat(limits.pids));
  if (limits.memory > 0 && controller == "memory") {
    all.insert(all.end(),
               {{"memory.limit_in_bytes", cat(limits.memory)}, {"memory.memsw.limit_in_bytes", cat(limits.memory)}});
  }
  if (limits.memory > 0 && controller.empty())
    all.insert(all.end(), {{"memory.max", cat(limits.memory)}, {"memory.swap.max", "0"}});
  if (quota > 0 && controller == "cpu") all.emplace_back("cpu.cfs_quota_us", cat(quota));
  if (quota > 0 && controller.empty()) all.emplace_back("cpu.max", cat(quota, ' ', cpu_period));
  return all;
}

Fd open_control(const std::string& folder, const char* name) {
  return Fd(open(child_of(folder, name).c_str(), O_WRONLY | O_CLOEXEC));
}

}  // namespace

Cgroups::Cgroups(const std::string& name, const Limits& limits) {
  enter_delegated_scope();
  for (const auto& [controller, parent] : cgroup_parents()) {
    const auto wanted = controls(controller, limits);
    const std::string folder = child_of(parent, name);
    if (wanted.empty() || mkdir(folder.c_str(), 0755) != 0) continue;
    folders_[absolute_path(controller, cgroup_root)] = folder;
    for (const auto& [file, value] : wanted) write_all(open_control(folder, file).get(), value);
    // Moving one thread by `tasks` takes no machine-wide lock, which saves many milliseconds.
    if (Fd procs_file = open_control(folder, controller.empty() ? "cgroup.procs" : "tasks"))
      procs_files_.push_back(std::move(procs_file));
  }
}

Cgroups::~Cgroups() {
  for (const auto& entry : folders_) {
    for (int tries = 0; rmdir(entry.second.c_str()) != 0 && errno == EBUSY && tries < 500; ++tries) usleep(10'000);
  }
}

bool Cgroups::ran_out_of_memory() const {
  return std::ranges::any_of(folders_, [](const auto& entry) {
    const std::string events = best_effort::read_file(
        child_of(entry.second, entry.first == cgroup_root ? "memory.events" : "memory.oom_control"));
    return has_text(events, "\noom_kill ") && !has_text(events, "\noom_kill 0");
  });
}

void Cgroups::remove_if(const std::function<bool(const std::string&)>& unwanted) {
  for (const auto& parent : cgroup_parents()) {
    for (const std::string& name : best_effort::list_folder(parent.second)) {
      if (unwanted(name)) rmdir(child_of(parent.second, name).c_str());
    }
  }
}

}  // namespace keepup
