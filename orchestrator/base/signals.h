// Blocks signals: for a server that waits for a request to stop alongside its sockets, and for a helper thread.
#pragma once

#include <sys/signalfd.h>

#include <csignal>

#include "base/fd.h"

namespace keepup {

// Blocks the signals that ask a program to end, and gives a descriptor that is readable once one has come. Call it
// before any thread is started.
inline Fd stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC));
}

inline void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

}  // namespace keepup
