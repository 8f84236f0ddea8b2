#pragma once

#include <poll.h>

#include <functional>

#include "wire/client_messages.h"

namespace keepup {

// For a program that runs a command on someone's behalf, rather than standing in for it on a terminal.
struct Piping {
  std::string input;
  // `stream` is 1 or 2. Returning false cancels the command.
  std::function<bool(int stream, std::string_view bytes)> on_output;
  std::function<void(const std::string& line)> on_notice = [](const std::string& /*line*/) {};
  std::function<void(const std::string& event)> on_request = [](const std::string& /*event*/) {};
  std::vector<pollfd> cancel_when;
};

// Sees a launch through. A cancelled command is killed, and ends with the outcome "caller-left". Throws when keepup
// itself fails. SIGPIPE must be ignored.
wire::Finished run_piped(wire::Launch launch, const Piping& piping);

}  // namespace keepup
