// Runs a command for a program, such as the HTTP API, that wants its output through callbacks and has no terminal.
#pragma once

#include <poll.h>

#include <functional>

#include "wire/client_messages.h"

namespace keepup {

struct StreamCallbacks {
  std::string input;
  // `stream` is 1 or 2. Returning false cancels the command.
  std::function<bool(int stream, std::string_view bytes)> on_output;
  std::function<void(const std::string& line)> on_notice = [](const std::string& /*line*/) {};
  std::function<void(const std::string& event)> on_request = [](const std::string& /*event*/) {};
  std::vector<pollfd> cancel_when;
};

// Runs the launch to its end. A cancelled command is killed, and ends with the outcome "caller-left". Throws when
// keepup itself fails. SIGPIPE must be ignored.
wire::Finished run_piped(wire::Launch launch, const StreamCallbacks& callbacks);

}  // namespace keepup
