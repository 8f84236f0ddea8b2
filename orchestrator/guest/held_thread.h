// Reads the arguments of a held (paused) system call from the thread that made it.
#pragma once

#include <sys/types.h>

#include <optional>

#include "base/fd.h"
#include "base/files.h"

namespace keepup::guest {

// A thread whose system call is being held, seen through /proc. Another thread can change the arguments after they are
// read, so they are good for a report and never for enforcement.
class HeldThread {
 public:
  // Turns to another thread. Descriptors are kept while it is the same one.
  void select(pid_t thread);
  // Call when the thread may get a new memory image.
  void forget() { memory_.reset(); }

  bool read(std::uint64_t address, void* into, std::size_t length);
  std::optional<std::string> read_text(std::uint64_t address, std::size_t longest);
  std::optional<Strings> read_argv(std::uint64_t address);

  // A name by which this process reaches what the caller means by `path` relative to the descriptor `folder`.
  std::string reach(int folder, const std::string& path) const;
  // 0, or why a path from `reach` cannot be written.
  int write_error(const std::string& reached);
  // Of a path from `reach`. A final symlink is not followed.
  std::optional<FileInfo> file_info(const std::string& reached);
  mode_t umask() const;
  std::string program() const;

 private:
  // A descriptor, and the rest of the path from there.
  std::pair<int, const char*> shortcut(const std::string& reached);
  ssize_t read_some(std::uint64_t address, void* into, std::size_t length);

  pid_t thread_ = 0;
  std::string proc_;
  Fd memory_;
  Fd proc_folder_;
  Fd descriptors_;
};

}  // namespace keepup::guest
