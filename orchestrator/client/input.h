// Passes the caller's stdin to a sandboxed command.
#pragma once

#include <poll.h>

#include <optional>
#include <string>

#include "base/fd.h"
#include "base/units.h"

namespace keepup {

// Where it can, this takes no more from stdin than the command reads. The command never gets the caller's own pipe:
// through /proc it could open the other end, and write to whatever reads that pipe next.
class Input {
 public:
  // `step` is due when the descriptor is ready or the time has passed, whichever is given.
  struct Wait {
    pollfd until{-1, 0, 0};
    std::optional<Clock::duration> at_most;
  };

  Input() = default;
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() { finish(); }

  // Gives the end that the command reads.
  Fd open_pipe();
  void use_terminal(Fd master);

  Wait wait() const;
  void step();
  // Leaves to the caller what the command did not read.
  void finish();

 private:
  enum class Source { none, file, pipe, socket, stream, keyboard, raw_keyboard };

  // A pipe or socket cannot be rewound, so the command is offered a copy of what is waiting there, and the original is
  // taken away once that has been read.
  void offer();
  void take_what_was_read(std::size_t unread);
  // Any other kind of stdin is simply read and passed on.
  void take();
  void give();
  std::size_t discard(int pipe, std::size_t most) const;

  Source source_ = Source::none;
  Fd sink_;
  Fd reading_end_;  // kept to see how much is still unread
  Fd null_;
  std::string pending_;
  std::size_t taken_ = 0;
  std::size_t offered_ = 0;
  Clock::time_point last_progress_;
};

}  // namespace keepup
