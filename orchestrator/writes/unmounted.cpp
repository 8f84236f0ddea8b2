#include "writes/unmounted.h"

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

void report_unmounted(const Crossing& crossing, const wire::WriteAttempt& attempt, const GuestPath& home,
                      const Caller& caller, const std::string& engine_socket, Gate& gate) {
  const std::string& path = attempt.path;
  const std::string folder = best_effort::is_folder(path) ? path : parent_of(path);
  if (belongs_to_sandbox(path) || is_tools_place(GuestPath(path), home) || folder == home.str() || folder == "/" ||
      folder == "/tmp" || !best_effort::is_folder(folder) || !(would_create(attempt) || best_effort::file_info(path)))
    return;

  std::string objection = mount_objection(folder, caller, engine_socket);
  if (best_effort::real_path(folder) != folder) objection = "it is reached through a symlink";
  if (gate.log().redact(folder) != folder || printable(folder) != folder) objection = "its name cannot be stored";
  PolicyMatch match = gate.policy().evaluate(crossing);
  if (!objection.empty() && match.effect != Effect::deny) {
    gate.record_decision(crossing,
                         {false, DecidedBy::fence, cat(folder, " is not mounted and cannot be: ", objection)});
    return;
  }
  // An `allow` for a path is no answer to whether its whole folder may be mounted.
  if (match.effect != Effect::deny) match = {.effect = Effect::ask, .reason = cat(folder, " is not mounted")};
  gate.decide(crossing, match, {.mount = folder});
}

}  // namespace keepup
