// Finds the steps that a STEP or RUN on the command line stands for.
#pragma once

#include "workspace/history/step.h"

namespace keepup {

// `steps` is a history's closed ones. They are given, and returned, newest first. Each function throws when the
// reference names nothing or several things, and gives nothing when there is no reference and no default.

// For `diff` and `undo`. The default is the newest run that is not undone, or with `--all` not wholly.
std::vector<Step> select_steps(const std::vector<Step>& steps, const wire::HistoryRequest& request);
// For `apply` and `discard`: all the steps of one stage. It may also be named by its sandbox's name.
std::vector<Step> select_stage(const std::vector<Step>& steps, const std::string& reference);

}  // namespace keepup
