#include "client/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>

#include "base/environment.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace keepup {
namespace {

winsize window_size() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size;
}

void write_notice(const std::string& text) {
  termios modes{};
  const bool raw = tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_oflag & OPOST) == 0;
  write_all(STDERR_FILENO, cat(text.starts_with(' ') ? "" : "keepup: ", text, raw ? "\r\n" : "\n"));
}

}  // namespace

TerminalModes::TerminalModes(int fd, Kind kind) : fd_(fd) {
  tcgetattr(fd_, &saved_);
  termios modes = saved_;
  if (kind == Kind::raw) {
    cfmakeraw(&modes);
  } else {
    modes.c_lflag |= ICANON | ECHO | ISIG;
    modes.c_iflag |= ICRNL;
    modes.c_oflag |= OPOST | ONLCR;
  }
  tcsetattr(fd_, TCSANOW, &modes);
}

TerminalModes::~TerminalModes() { tcsetattr(fd_, TCSANOW, &saved_); }

bool in_foreground(int terminal) {
  const pid_t group = tcgetpgrp(terminal);
  return group <= 0 || group == getpgrp();
}

wire::TerminalRequest terminal_request() {
  wire::TerminalRequest request{.output = isatty(STDOUT_FILENO) != 0, .error = isatty(STDERR_FILENO) != 0};
  // In a pipeline the keyboard may be a pager's, so it is taken over only when the output is the terminal too.
  request.input = request.output && isatty(STDIN_FILENO) != 0 && in_foreground(STDIN_FILENO);
  if (!request.wanted()) return request;
  termios modes{};
  tcgetattr(request.input ? STDIN_FILENO : request.output ? STDOUT_FILENO : STDERR_FILENO, &modes);
  // The user's terminal is not made raw in this case and converts line ends itself, so the pty must not.
  if (!request.input) modes.c_oflag &= ~tcflag_t{OPOST};
  request.modes.assign(reinterpret_cast<const char*>(&modes), sizeof modes);
  const winsize size = window_size();
  request.rows = size.ws_row;
  request.columns = size.ws_col;
  return request;
}

void copy_window_size(int pty, int fewer_columns) {
  winsize size = window_size();
  size.ws_col = static_cast<unsigned short>(size.ws_col > fewer_columns ? size.ws_col - fewer_columns : fewer_columns);
  ioctl(pty, TIOCSWINSZ, &size);
}

void ring_terminal(pid_t other) {
  static std::atomic<std::int64_t> last_ms = 0;
  if (now_ms() - last_ms < 1000) return;
  last_ms = now_ms();
  const std::string others = best_effort::read_link(cat("/proc/", other, "/fd/2")).value_or("");
  for (const std::string& path : {std::string("/dev/tty"), others}) {
    const Fd terminal(path.starts_with("/dev/") ? open(path.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)
                                                : -1);
    if (isatty(terminal.get()) != 0 && write(terminal.get(), "\a", 1) == 1) return;
  }
}

void print_notice(const std::string& line) { write_notice(printable(line)); }

void print_change_counts(const wire::ChangeCounts& counts) {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  // Whoever made a stage has to learn its name, terminal or not.
  if (counts.empty() || (!is_terminal && counts.stage.empty())) return;
  Strings parts;
  if (counts.changed > 0) parts.push_back(cat(counted(counts.changed, "file"), " changed"));
  const auto add = [&](std::int64_t count, const char* what, Colour colour) {
    if (count > 0) parts.push_back(coloured(cat(count, ' ', what), is_terminal ? colour : Colour::plain));
  };
  add(counts.deleted, "deleted", Colour::red);
  add(counts.protected_paths, "protected", Colour::red);
  add(counts.stage.empty() ? counts.not_restorable : 0, "not restorable", Colour::yellow);
  add(counts.outside, "from outside", Colour::plain);
  if (counts.has_git_changes) parts.emplace_back(counts.changed > 0 ? "git's state too" : "git's state changed");
  const std::string& run = counts.stage;
  write_notice(cat(join(parts, ", "), run.empty() ? "; keepup diff, keepup undo"
                                                  : cat(", in a stage; keepup diff ", run, ", keepup apply ", run,
                                                        ", keepup discard ", run)));
}

std::string coloured(const std::string& text, Colour colour) {
  static const bool is_wanted = [] {
    const Environment environment = current_environment();
    return variable(environment, "NO_COLOR").empty() && variable(environment, "TERM") != "dumb";
  }();
  return is_wanted && colour != Colour::plain ? cat("\033[", static_cast<int>(colour), 'm', text, "\033[m") : text;
}

}  // namespace keepup
