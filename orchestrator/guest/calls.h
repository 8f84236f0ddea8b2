#pragma once

#include <span>

namespace keepup::guest {

enum class Action {
  exec,
  open,
  creat,
  truncate,
  mkdir,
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
  bool follows = false;  // a symlink in last place, unless a flag says otherwise
};

std::span<const Call> watched_calls();
// Nothing for a call of another architecture, whose arguments are laid out differently.
const Call* find_call(unsigned architecture, int number);

}  // namespace keepup::guest
