#include "broker/unmounted.h"

#include <fcntl.h>

#include "base/path.h"
#include "plan/home.h"

namespace keepup {
namespace {

bool belongs_to_sandbox(const std::string& path) {
  constexpr std::array own{"/dev",     "/proc",    "/sys",      "/run",     "/etc",      "/usr",
                           "/bin",     "/sbin",    "/lib",      "/lib64",   "/boot",     "/var/cache",
                           "/var/lib", "/var/log", "/var/lock", "/var/run", sandbox_home};
  return std::ranges::any_of(own, [&](const char* folder) { return is_within(path, folder); });
}

bool would_create(const wire::WriteAttempt& attempt) {
  using wire::WriteOp;
  return attempt.op == WriteOp::open
             ? (attempt.flags & O_CREAT) != 0
             : contains(std::array{WriteOp::mkdir, WriteOp::rename, WriteOp::link, WriteOp::symlink}, attempt.op);
}

}  // namespace

void report_unmounted(const Crossing& crossing, const wire::WriteAttempt& attempt, const std::string& home,
                      const Site& site, const std::string& engine_socket, Gate& gate) {
  const std::string& path = attempt.path;
  const std::string folder = best_effort::is_folder(path) ? path : parent_of(path);
  if (belongs_to_sandbox(path) || is_tools_place(path, home) || folder == home || folder == "/" || folder == "/tmp" ||
      !best_effort::is_folder(folder) || !(would_create(attempt) || best_effort::file_info(path)))
    return;

  std::string objection = mount_objection(folder, site, engine_socket);
  if (best_effort::real_path(folder) != folder) objection = "it is reached through a symlink";
  if (gate.settings().redact(folder) != folder || printable(folder) != folder) objection = "its name cannot be stored";
  Judgement judgement = gate.policy().judge(crossing);
  if (!objection.empty() && judgement.decision != Decision::deny) {
    gate.impose(crossing, {false, "fence", cat(folder, " is not mounted and cannot be: ", objection)});
    return;
  }
  // An `allow` for a path is no answer to whether its whole folder may be mounted.
  if (judgement.decision != Decision::deny)
    judgement = {.decision = Decision::ask, .reason = cat(folder, " is not mounted")};
  gate.decide(crossing, judgement, {.mount = folder});
}

}  // namespace keepup
