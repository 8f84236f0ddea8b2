// Says what the built-in tools of coding agents do, so that a call can be decided by its effect and not just its name.
#pragma once

#include <optional>

#include "rules/crossing.h"

namespace keepup {

// What a call to one of Claude Code's or Codex's own tools would do. Paths are as the agent wrote them.
struct ToolEffects {
  std::optional<std::string> script;
  Strings writes;
  Strings reads;
  bool reads_beneath = false;  // it reads every file under the paths in `reads`
  std::optional<Endpoint> endpoint;
};

// Nothing for a tool that is not known. Throws when a known one lacks the argument that says what it would do.
std::optional<ToolEffects> effects_of(const std::string& tool, const ToolArguments& arguments);

// The known tools that change files.
const Strings& writing_tools();

// Throws for anything but a plain http or https URL.
Endpoint endpoint_of_url(const std::string& url);

// For a tool that is not known: true when it has an argument such as `command`.
bool may_run_commands(const ToolArguments& arguments);

}  // namespace keepup
