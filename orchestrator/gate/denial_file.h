// Writes the file that $KEEPUP_DENIALS names, from which a sandboxed program learns why something failed. Thread-safe.
#pragma once

#include <mutex>

#include "base/fd.h"
#include "gate/advice.h"

namespace keepup {

class DenialFile {
 public:
  // Appends a line, or puts it in place of all the others.
  using Write = std::function<void(const std::string& line, bool starts_again)>;
  // For a file of this machine, which exists already.
  static Write writer_to(const std::string& path);

  DenialFile(Write write, DenialSetting setting) : write_(std::move(write)), setting_(std::move(setting)) {}

  // Appends one line of JSON, unless it repeats the last. A file that has grown too large starts again.
  void add(const DecidedCrossing& denial);

 private:
  const Write write_;
  const DenialSetting setting_;
  std::mutex mutex_;
  std::string last_;
  std::size_t size_ = 0;
};

}  // namespace keepup
