// Lets a write be decided by its content.
#pragma once

#include <map>
#include <mutex>

#include "wire/guest_messages.h"

namespace keepup {

// Some writes are harmless or not by what is written, which is unknown when the file is opened. The sandbox is given a
// stand-in for such a file, in memory, and the write is decided once it has closed that. Thread-safe.
class StandIns {
 public:
  struct Finished {
    wire::WriteAttempt attempt;          // the opening, or a removal
    std::optional<std::string> content;  // nothing for a removal, or a file over the limit
  };

  // `open` and `postpone` each replace what was waiting for the same path, and fail when too much is waiting.
  Fd open(const wire::WriteAttempt& attempt);
  // A removal waits too, since the file may be about to come back unchanged.
  bool postpone(const wire::WriteAttempt& removal);

  // The stand-ins that have been closed, and all those of the command `ended`: a quick one can end before the daemon
  // has closed the descriptor that it handed over.
  std::vector<Finished> take_finished(std::optional<std::uint64_t> ended = std::nullopt);

 private:
  struct Waiting {
    wire::WriteAttempt attempt;
    Fd file;
  };

  bool add(Waiting waiting);

  std::mutex mutex_;
  std::map<std::string, Waiting> waiting_;
};

}  // namespace keepup
