#pragma once

#include <poll.h>

#include <string>

#include "base/fd.h"

namespace keepup {

// Carries this process's stdin to the command, taking no more from it than the command reads where that can be done.
// A pipe is handed over as it is. Anything else is fed through one, so that the sandbox cannot reopen it.
class Input {
 public:
  Input() = default;
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() { finish(); }

  // Gives the end that the command reads.
  Fd open_pipe();
  void use_terminal(Fd master);

  // What to wait for before the next `step`; nothing while `timeout_ms` is to pass first.
  pollfd wait(int& timeout_ms);
  void step();
  // Gives back to a file what the command did not read.
  void finish();

 private:
  enum class Source { none, file, socket, stream, keyboard, raw_keyboard };

  void take();
  void give();
  void settle_socket();
  std::size_t unread() const;

  Source source_ = Source::none;
  Fd sink_;
  Fd reading_end_;  // kept to see how much is still unread
  std::string pending_;
  std::size_t peeked_ = 0;  // offered to the command, and still in the socket
  bool rewinds_ = false;
};

}  // namespace keepup
