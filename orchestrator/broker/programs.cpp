#include "broker/programs.h"

#include <cerrno>

namespace keepup {

wire::Verdict decide_program(const wire::ProgramAttempt& attempt, Gate& gate) {
  const wire::Verdict refused{attempt.request, false, EPERM};
  if (attempt.program.empty()) {
    gate.impose(command_crossing({{"(unreadable)"}}),
                {false, "fence", "the process hides what it starts, so command rules cannot be checked"});
    return refused;
  }
  // A program may go by its file's name or, like busybox, by the name it is called with.
  for (const std::string& name : {attempt.program, attempt.argv.empty() ? attempt.program : attempt.argv.front()}) {
    Strings words = attempt.argv;
    words.resize(std::max<std::size_t>(words.size(), 1));
    words.front() = name;
    const Crossing crossing = command_crossing({std::move(words)});
    const Judgement judgement = gate.policy().judge(crossing);
    if (judgement.rule == nullptr || judgement.decision == Decision::allow) continue;
    return gate.decide(crossing, judgement).allowed ? wire::Verdict{attempt.request, true} : refused;
  }
  return {attempt.request, true};
}

}  // namespace keepup
