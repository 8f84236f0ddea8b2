// Lets the daemon kill a guest that is a process on the same host, without the guest's help. The guest is first in its
// PID namespace, so the kernel kills all else inside when it dies.
#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "base/units.h"

namespace keepup {

class GuestProcess {
 public:
  GuestProcess() = default;
  // The process at the other end of the link. Call it before the guest has run any command.
  explicit GuestProcess(int link);

  pid_t pid() const { return pid_; }
  // False when the guest is out of this process's sight, or not its to kill.
  bool kill() const;
  // For after `kill`. True once no process of the sandbox can run again.
  bool await_end(Duration patience) const;

 private:
  bool is_last_and_exiting() const;

  pid_t pid_ = 0;
  Fd handle_;
};

}  // namespace keepup
