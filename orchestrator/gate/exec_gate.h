// Applies rules about commands to each program that a command starts.
#pragma once

#include "gate/gate.h"
#include "wire/guest_messages.h"

namespace keepup {

// Decides a program started beneath the command. Only `ask` and `deny` rules apply here, never the default.
wire::CallResult decide_program(const wire::ProgramAttempt& attempt, Gate& gate);

}  // namespace keepup
