// Catches the signals that are meant for the command, so that they can be passed on to it.
#pragma once

#include <csignal>

#include "base/fd.h"

namespace keepup {

// While this lives, the signals arrive on `fd` and do not act on keepup. Under nohup an ignored one stays ignored.
class CaughtSignals {
 public:
  CaughtSignals();

  // A signalfd.
  int fd() const { return fd_.get(); }
  void release() const;

 private:
  sigset_t before_{};
  Fd fd_;
};

// Stops this process as Ctrl-Z does, and with it the rest of its job if `whole_job`. Returns when it is continued, or
// at once where no shell could continue it.
void suspend_self(bool whole_job);

}  // namespace keepup
