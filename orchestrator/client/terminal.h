// Manages the modes and size of the caller's terminal, and prints keepup's own lines on it.
#pragma once

#include <termios.h>

#include <optional>
#include <string>

#include "wire/common_messages.h"
#include "wire/history_messages.h"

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
// Rings the bell, at most once a second. With no terminal of its own, it rings that of the process `other`, if given.
void ring_terminal(pid_t other = 0);

// Writes "keepup: LINE" to stderr, escaped, and with line ends that suit a raw terminal too.
void print_notice(const std::string& line);
// The line after a command that changed something. Deletions and protected paths stand out.
void print_change_counts(const wire::ChangeCounts& counts);

// The numbers are a terminal's own.
enum class Colour { plain = 0, bold = 1, red = 31, green = 32, yellow = 33, cyan = 36 };
// For a terminal. The text is left as it is under NO_COLOR, and for a dumb one.
std::string coloured(const std::string& text, Colour colour);

}  // namespace keepup
