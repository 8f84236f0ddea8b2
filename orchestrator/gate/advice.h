// Words the denials of a run for the user, and for the program that met them.
#pragma once

#include "gate/denial_tally.h"
#include "profile/profile.h"

namespace keepup {

struct SandboxPlan;

// What the advice depends on.
struct DenialSetting {
  SandboxMode mode{};
  std::string workspace;
  bool is_remote = false;  // no folder can then be mounted
};
DenialSetting setting_of(const SandboxPlan& plan);

// What a user is told at exit about each denied crossing, with the command or flag that would allow it.
Strings explain_denials(const std::vector<DecidedCrossing>& denials, const DenialSetting& setting);

// What a sandboxed program, such as an agent, can do about a denial.
std::string hint_for_program(const DecidedCrossing& denial, const DenialSetting& setting);
// The denial and that hint, as printable lines.
Strings explain_inside(const DecidedCrossing& denial, const DenialSetting& setting);

}  // namespace keepup
