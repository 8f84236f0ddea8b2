// Lists the system calls that the guest can hold (pause until they are decided), and where each has its arguments.
#pragma once

#include <linux/seccomp.h>

#include <map>
#include <span>

#include "wire/guest_messages.h"

namespace keepup::guest {

enum class Action {
  exec,
  open,
  open_how,  // openat2, whose flags and mode are in memory
  creat,
  truncate,
  mkdir,
  mknod,
  unlink,
  rmdir,
  rename,
  link,
  symlink,
  chmod,
  chown,
  times,
  old_times,
  xattr,
  chdir
};

// A system call that can be held, and which argument is which (-1 for none).
struct Call {
  const char* name;
  Action action;
  int folder = -1;  // the descriptor that `path` is relative to, or the file itself when there is no path
  int path = -1;
  int value = -1;  // a mode, length, owner, times, argv or symlink text
  int flags = -1;
  int old_folder = -1;
  int old_path = -1;
  bool follows = false;  // whether it follows a final symlink, unless a flag says otherwise
};

std::span<const Call> watched_calls();
const Call& call_named(std::string_view name);

// Finds a held call by the numbers that the daemon looked up.
class CallTable {
 public:
  explicit CallTable(const std::vector<wire::CallNumber>& numbers);

  // Nothing for a call of another architecture, whose arguments are laid out differently.
  const Call* find(const seccomp_data& data) const;
  // On any architecture.
  bool is_exec(const seccomp_data& data) const;

 private:
  std::map<std::pair<std::uint32_t, int>, wire::CallNumber> numbers_;
};

}  // namespace keepup::guest
