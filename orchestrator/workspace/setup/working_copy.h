// A working copy of a set-up's result is lent to one sandbox at a time, and is made equal to the result again
// afterwards. Neither costs anything while the sandbox leaves it alone, which inotify tells. Otherwise each file's
// status is compared with its stamp from when it was copied; a sandbox cannot set a file's inode or change time.
#pragma once

#include "base/fd.h"
#include "tree/folder_watch.h"

namespace keepup {

class WorkingCopy {
 public:
  WorkingCopy(std::string result, std::string folder) : result_(std::move(result)), folder_(std::move(folder)) {}

  const std::string& folder() const { return folder_; }

  // False while another daemon has it.
  bool try_lock();
  void unlock() { lock_.reset(); }

  // The rest needs the lock. A copy that is not `is_whole` is made anew when it is taken.
  bool is_whole() const;
  void take();
  // For when nothing can write to it any more. One that is never put back stays spoilt.
  bool is_untouched();
  void put_back();

 private:
  std::string stamps_file(bool is_lent) const;
  void restore();

  std::string result_;
  std::string folder_;
  Fd lock_;
  FolderWatch watch_;
  bool is_touched_ = false;
};

}  // namespace keepup
