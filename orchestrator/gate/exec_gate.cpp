#include "gate/exec_gate.h"

#include <cerrno>

namespace keepup {

wire::CallResult decide_program(const wire::ProgramAttempt& attempt, Gate& gate) {
  const wire::CallResult refused{attempt.request, false, EPERM};
  if (attempt.program.empty()) {
    gate.record_decision(
        command_crossing({{"(unreadable)"}}),
        {false, DecidedBy::fence, "the process hides what it starts, so command rules cannot be checked"});
    return refused;
  }
  // A program may go by its file's name or, like busybox, by the name it is called with.
  for (const std::string& name : {attempt.program, attempt.argv.empty() ? attempt.program : attempt.argv.front()}) {
    Strings words = attempt.argv;
    words.resize(std::max<std::size_t>(words.size(), 1));
    words.front() = name;
    const Crossing crossing = command_crossing({std::move(words)});
    const PolicyMatch match = gate.policy().evaluate(crossing);
    if (match.rule == nullptr || match.effect == Effect::allow) continue;
    return gate.decide(crossing, match).allowed ? wire::CallResult{attempt.request, true} : refused;
  }
  return {attempt.request, true};
}

}  // namespace keepup
