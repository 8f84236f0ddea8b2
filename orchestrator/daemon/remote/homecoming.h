// Takes the changes that have come back from another machine through the history and the gate, into the workspace.
// They first become a stage, which is then applied as `keepup apply` would. Whatever does not land stays in that stage.
#pragma once

#include "gate/gate.h"
#include "workspace/change_set.h"
#include "workspace/history/closing.h"
#include "workspace/history/recorder.h"

namespace keepup {

class Homecoming {
 public:
  Homecoming(const SandboxPlan& plan, ProjectHistory& history, const StepLabel& label)
      : plan_(plan), history_(history), label_(label) {}

  // Needs a turn. `like` gives the step's rules and stage.
  void stage(FileChanges changes, Step like);
  // Takes its own turns, since a person may be asked in between. Under `stage: true` it only reports.
  ChangeSet land(Gate& gate);

 private:
  void apply(Gate& gate, const Step& staged);

  const SandboxPlan& plan_;
  ProjectHistory& history_;
  const StepLabel& label_;
  std::set<std::string> guarded_;
  ClosedStep staged_;
  ChangeSet result_;
};

}  // namespace keepup
