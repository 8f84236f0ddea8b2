// Performs file operations in the daemon on a sandbox's behalf. None follows a symlink, since the sandbox could plant
// one to have the daemon write anywhere.
#pragma once

#include <functional>

#include "plan/plan.h"

namespace keepup {

// For its lifetime, this thread has the file permissions of the command's user and no more. Only root needs it.
class ActingAs {
 public:
  explicit ActingAs(const Identity& user);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

 private:
  bool switched_ = false;
  std::vector<gid_t> groups_;
};

// An errno to give the program.
struct FileFailure {
  int error;
};

// A name in an open folder, beneath one of the sandbox's mounts.
struct Place {
  Fd folder;
  std::string name;

  // Nothing if no file has the name. Throws FileFailure when that cannot be told.
  std::optional<FileInfo> info() const;
  bool same_folder(const Place& other) const;
};

// The functions below throw FileFailure.

// `path` has to lie in a mount.
Place locate(const SandboxPlan& plan, const GuestPath& path);
// Fails as the call would for a reason that has nothing to do with the fence, so that nobody is asked in vain.
void check_possible(const wire::WriteAttempt& attempt, const Place& place, const Place& source);
// Gives the opened file for `open`. A file with several names is changed only if `may_share` accepts it.
Fd perform(const wire::WriteAttempt& attempt, const Place& place, const Place& source,
           const std::function<bool(const FileInfo&)>& may_share);
std::string read_at(const Place& place);
// Puts a new file in the place, atomically.
void replace_at(const Place& place, mode_t mode, const std::string& content);

}  // namespace keepup
