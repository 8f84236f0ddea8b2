// Writes the file that $KEEPUP_DENIALS names, from which a sandboxed program learns why something failed. Thread-safe.
#pragma once

#include <mutex>

#include "base/fd.h"
#include "gate/denial_tally.h"
#include "profile/profile.h"

namespace keepup {

class DenialFile {
 public:
  // The file exists already.
  DenialFile(const std::string& path, SandboxMode mode, std::string workspace);

  // Appends one line of JSON, unless it repeats the last. A file that has grown too large starts again.
  void add(const DecidedCrossing& denial);

 private:
  const Fd file_;
  const SandboxMode mode_;
  const std::string workspace_;
  std::mutex mutex_;
  std::string last_;
  std::size_t size_ = 0;
};

}  // namespace keepup
