// Ties a sandbox to one conversation of an agent that runs outside it, with keepup's hook installed.
#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "wire/client_messages.h"

namespace keepup {

class AgentProcess {
 public:
  // 0 for one that is not known.
  explicit AgentProcess(pid_t pid);
  bool is_known() const { return static_cast<bool>(process_); }
  bool has_ended() const { return process_ && wait_readable(process_.get(), {}); }

 private:
  Fd process_;
};

// Makes a `cd` in one script last for the next. `argv` is a shell, `-c` and the script.
void keep_folder(Strings& argv, const wire::Conversation& conversation);

// Only what exists can be mounted read-only. True if one had to be made.
bool make_guarded_folders(const wire::Invocation& invocation);

}  // namespace keepup
