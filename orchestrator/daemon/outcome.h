// Turns the way in which a command ended into an exit status and lines for the user.
#pragma once

#include <variant>

#include "profile/profile.h"
#include "wire/client_messages.h"
#include "wire/guest_messages.h"

namespace keepup {

// keepup ended the command itself.
enum class Stopped { timeout, output_limit, caller_left };

struct Lost {
  std::string why;
  bool out_of_memory = false;
};

using Ending = std::variant<wire::Exited, Stopped, Lost>;

struct Conclusion {
  int status = 0;
  wire::Outcome outcome = wire::Outcome::none;
  Strings notes;
};

// What the failure to start was about, for its message.
struct Attempted {
  std::string program;
  std::string folder;
  std::string image;
};

// The one place where the end of a command becomes an outcome and an exit status.
Conclusion conclude(const Ending& ending, const Limits& limits, const Attempted& attempted);

// A line for each limit that the command ran into, however it then ended.
Strings limits_reached(const wire::Exited& exited, const Limits& limits, const std::string& home);

}  // namespace keepup
