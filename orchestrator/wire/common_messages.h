#pragma once

#include <cstdint>
#include <string>
#include <tuple>

// Messages that the daemon passes on from the client to the guest.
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

enum class Reach : std::uint8_t { process, group, session };

struct Signal {
  std::int32_t number = 0;  // 0 only cancels what is being held
  Reach reach = Reach::process;
  std::uint64_t command = 0;  // filled in by the daemon
  auto fields() { return std::tie(number, reach, command); }
};

// Hands over the reading ends of a finished command's output, so that what it left running can go on writing.
struct Discard {
  static auto fields() { return std::tie(); }
};

}  // namespace keepup::wire
