// Usage: keepup-bench-hold-writes held|free COMMAND [ARG...]
//
// Prints the seconds that a command takes. With `held`, each call that the watcher would hold is held, and let go at
// once without a look. The difference is the least that any watcher can cost.
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "backend/seccomp.h"
#include "base/sockets.h"
#include "guest/filters.h"
#include "wire/unix_link.h"

namespace {

void let_each_call_go(const keepup::Fd& listener) {
  keepup::guest::prefer_direct_wakeups(listener.get());
  for (seccomp_notif held{}; ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &held) == 0; held = {}) {
    seccomp_notif_resp response{.id = held.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
  }
}

}  // namespace

int main(int argc, char** argv) {
  using namespace keepup;
  if (argc < 3) return 2;
  const bool holds = std::string_view(argv[1]) == "held";
  const std::string filter = compile_filters(HeldCalls::path_writes, true).holding;
  auto [own_end, child_end] = unix_pair();
  const auto start = Clock::now();
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (holds) wire::UnixLink(std::move(child_end)).send("listener", {guest::install_holding_filter(filter).get()});
    execv(argv[2], argv + 2);
    _exit(1);
  }
  child_end.reset();
  if (holds) {
    auto handed = wire::UnixLink(std::move(own_end)).receive();
    if (!handed || handed->fds.empty()) return 1;
    std::thread(let_each_call_go, std::move(handed->fds.front())).detach();
  }
  int status = 1;
  waitpid(child, &status, 0);
  std::printf("%.9f\n", std::chrono::duration<double>(Clock::now() - start).count());
  return status == 0 ? 0 : 1;
}
