#include "backend/user_scope.h"

#include <sys/stat.h>
#include <unistd.h>

#include <mutex>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/random.h"
#include "base/subprocess.h"

namespace keepup {
namespace {

std::string own_cgroup() {
  const std::string line(trim(best_effort::read_file("/proc/self/cgroup")));
  return line.starts_with("0::") ? cat("/sys/fs/cgroup", line.substr(3)) : "";
}

// systemd-run makes a scope only for a new process, and would slow the daemon's start for those who use an engine.
bool ask_for_scope(const std::string& unit) {
  const std::string runtime = cat("/run/user/", geteuid());
  const std::string busctl = find_system_program("busctl");
  if (busctl.empty() || !best_effort::exists(child_of(runtime, "bus"))) return false;
  const Strings argv = split(cat("--user call org.freedesktop.systemd1 /org/freedesktop/systemd1 "
                                 "org.freedesktop.systemd1.Manager StartTransientUnit ssa(sv)a(sa(sv)) ",
                                 unit, " fail 4 PIDs au 1 ", getpid(),
                                 " Delegate b true CollectMode s inactive-or-failed Description s keepup 0"),
                             ' ');
  Subprocess call{.argv = {busctl}, .environment = {{"XDG_RUNTIME_DIR", runtime}}};
  call.argv.insert(call.argv.end(), argv.begin(), argv.end());
  return capture(call).status == 0;
}

void write_control(const std::string& path, const std::string& value) {
  try {
    write_file(path, value, 0);
  } catch (const Error&) {
    return;  // The guest reads its limits back, and reports any that is missing.
  }
}

void move_to_scope() {
  const std::string unit = cat("keepup-", random_hex(6), ".scope");
  if (geteuid() == 0 || own_cgroup().empty() || !ask_for_scope(unit)) return;
  const auto deadline = Clock::now() + std::chrono::seconds(10);
  while (base_name(own_cgroup()) != unit && Clock::now() < deadline) usleep(2000);
  const std::string scope = own_cgroup();
  // A cgroup that holds processes cannot hand controllers down.
  const std::string leaf = child_of(scope, "daemon");
  if (base_name(scope) != unit || mkdir(leaf.c_str(), 0755) != 0) return;
  for (const std::string& pid : split(best_effort::read_file(child_of(scope, "cgroup.procs")), '\n'))
    write_control(child_of(leaf, "cgroup.procs"), pid);
  for (const char* controller : {"+memory", "+pids", "+cpu"})
    write_control(child_of(scope, "cgroup.subtree_control"), controller);
}

}  // namespace

void enter_delegated_scope() {
  static std::once_flag once;
  std::call_once(once, move_to_scope);
}

}  // namespace keepup
