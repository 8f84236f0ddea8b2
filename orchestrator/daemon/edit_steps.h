// Records the edits of a hooked agent's own file tools in the history, each as a step. They are made outside the
// sandbox, between the hook's two calls. Thread-safe.
#pragma once

#include <list>
#include <mutex>

#include "gate/gate.h"
#include "workspace/workspace.h"

namespace keepup {

class EditSteps {
 public:
  explicit EditSteps(Workspace& workspace, HostPath root) : workspace_(workspace), root_(std::move(root)) {}

  struct Edit {
    std::string call;
    std::string actor;
    std::uint64_t command = 0;
    Strings paths;
    std::shared_ptr<Gate> gate;  // of the check that allowed it
  };
  // These give lines for the user. `begin` throws when the profile demands a history, and the files cannot be saved.
  Strings begin(Edit edit, StepLabel label);
  Strings end(const std::string& call);
  // An edit that fails, or that the user turns down, is never reported as done. It is over once its actor calls again.
  void end_those_of(const std::string& actor);
  void end_all();

 private:
  struct OpenEdit {
    Edit edit;
    std::unique_ptr<Checkpoint> checkpoint;
  };
  Strings end_if(const std::function<bool(const Edit&)>& is_over, bool was_made = false);

  Workspace& workspace_;
  const HostPath root_;
  std::mutex mutex_;
  std::list<OpenEdit> open_;
};

}  // namespace keepup
