// Defines the messages that the daemon passes on between the client and the guest.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace keepup::wire {

// Which standard streams are a pty made inside the sandbox. Each other one comes as a pipe, in order.
struct TerminalRequest {
  bool input = false;
  bool output = false;
  bool error = false;
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;
  std::string modes;  // the bytes of a termios

  bool wanted() const { return input || output || error; }
  auto fields() { return std::tie(input, output, error, rows, columns, modes); }
};

struct ResourceLimit {
  std::uint64_t soft = 0;
  std::uint64_t hard = 0;
  auto fields() { return std::tie(soft, hard); }
};

// What a command would inherit from its caller if there were no daemon in between.
struct Inheritance {
  std::uint32_t umask = 022;
  std::vector<ResourceLimit> limits;  // by RLIMIT_ number
  auto fields() { return std::tie(umask, limits); }
};

// Which processes get a signal. `family` is all that the command started, in any session, and is used only to end it.
// `terminal` is the job in the foreground of its pty, for a client that has only a stand-in for that.
enum class Reach : std::uint8_t { process, group, family, terminal };

struct Signal {
  std::int32_t number = 0;  // 0 sends no signal, and only cancels the command's waits for approval
  Reach reach = Reach::process;
  std::uint64_t command = 0;  // filled in by the daemon
  std::uint16_t rows = 0;     // the terminal's new size, with SIGWINCH
  std::uint16_t columns = 0;
  auto fields() { return std::tie(number, reach, command, rows, columns); }
};

// The command was stopped by a signal, as Ctrl-Z does.
struct Suspended {
  std::uint64_t command = 0;
  auto fields() { return std::tie(command); }
};

// Hands over the reading ends of a finished command's output, so that what it left running can go on writing.
struct Discard {
  static auto fields() { return std::tie(); }
};

}  // namespace keepup::wire
