#pragma once

#include <variant>

#include "profile/profile.h"
#include "wire/guest_messages.h"

namespace keepup {

// keepup ended the command itself.
enum class Stopped { timeout, output_limit, caller_left };

struct Lost {
  std::string why;
  bool out_of_memory = false;
};

using Outcome = std::variant<wire::Exited, Stopped, Lost>;

struct Conclusion {
  int status = 0;
  std::string outcome;  // for the log
  Strings notes;
};

// What the failure to start was about, for its message.
struct Attempted {
  std::string program;
  std::string folder;
  std::string image;
};

// The one place where outcomes become exit statuses.
Conclusion conclude(const Outcome& outcome, const Limits& limits, const Attempted& attempted);

// A line for each limit that the command ran into, however it then ended.
Strings limits_reached(const wire::Exited& exited, const Limits& limits, const std::string& home);

}  // namespace keepup
