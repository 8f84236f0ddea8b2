#pragma once

#include "daemon/call.h"

namespace keepup {

struct CommandSettings {
  Environment variables;
  std::string folder;
  Limits limits;
  std::function<void()> meanwhile;  // called ten times a second while the command runs
};

// Runs an admitted command to its end, logs how it went and tells the client.
void run_command(Call& call, const std::shared_ptr<Sandbox>& sandbox, CommandSettings settings);

}  // namespace keepup
