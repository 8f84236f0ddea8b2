// Manages the modes and size of the caller's terminal, and prints keepup's own lines on it.
#pragma once

#include <termios.h>

#include <optional>
#include <string>

#include "wire/common_messages.h"

namespace keepup {

// Changes a terminal's modes, and puts them back when destroyed.
class TerminalModes {
 public:
  enum class Kind { raw, line };
  TerminalModes(int fd, Kind kind);
  TerminalModes(const TerminalModes&) = delete;
  TerminalModes& operator=(const TerminalModes&) = delete;
  ~TerminalModes();

 private:
  int fd_;
  termios saved_{};
};

// False for a background job, which would be stopped for reading the terminal or changing its modes.
bool in_foreground(int terminal);
// Which of this process's streams the command should see as a terminal.
wire::TerminalRequest terminal_request();
// Gives the pty the size of the user's terminal, less `fewer_columns`.
void copy_window_size(int pty, int fewer_columns = 0);
// Writes "keepup: LINE" to stderr, escaped, and with line ends that suit a raw terminal too.
void print_notice(const std::string& line);

}  // namespace keepup
