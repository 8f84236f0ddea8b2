// Passes a set-up's commands to the guest program, which runs them as `keepup-guest setup HOME ARGUMENT...`. The first
// letter of each argument says whether its word starts a step, starts another command of that step, or goes on.
#pragma once

#include <utility>

#include "base/text.h"

namespace keepup::wire {

// Each step is the commands that run side by side, and each command its words.
using SetupSteps = std::vector<std::vector<Strings>>;

inline Strings setup_arguments(const SetupSteps& steps) {
  Strings arguments;
  for (const std::vector<Strings>& step : steps) {
    char mark = ';';
    for (const Strings& command : step) {
      for (const std::string& word : command) arguments.push_back(cat(std::exchange(mark, ' '), word));
      mark = '&';
    }
  }
  return arguments;
}

inline SetupSteps setup_steps(const Strings& arguments) {
  SetupSteps steps;
  for (const std::string& argument : arguments) {
    if (argument.starts_with(';') || steps.empty()) steps.emplace_back();
    if (argument.starts_with('&') || steps.back().empty()) steps.back().emplace_back();
    steps.back().back().push_back(argument.substr(1));
  }
  return steps;
}

}  // namespace keepup::wire
