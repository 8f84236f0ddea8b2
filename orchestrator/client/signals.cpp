#include "client/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

namespace keepup {
namespace {

sigset_t only(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  return set;
}

}  // namespace

CaughtSignals::CaughtSignals() {
  sigset_t caught;
  sigemptyset(&caught);
  for (const int number : {SIGTERM, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGCONT})
    sigaddset(&caught, number);
  for (const int number : {SIGHUP, SIGTSTP}) {
    struct sigaction current {};
    if (sigaction(number, nullptr, &current) == 0 && current.sa_handler != SIG_IGN) sigaddset(&caught, number);
  }
  pthread_sigmask(SIG_BLOCK, &caught, &before_);
  fd_ = Fd(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
  std::signal(SIGPIPE, SIG_IGN);
}

void CaughtSignals::release() const { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

void suspend_self(bool whole_job) {
  const sigset_t stop = only(SIGTSTP);
  sigset_t before;
  kill(whole_job ? 0 : getpid(), SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &stop, &before);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  const sigset_t woken_by = only(SIGCONT);
  const timespec no_wait{};
  sigtimedwait(&woken_by, nullptr, &no_wait);
}

}  // namespace keepup
