// A ref or an index entry that an undo brings back may name an object that `git gc` has removed since.
#pragma once

#include "workspace/history/landing.h"

namespace keepup {

// Call it before `finish_plan`. Plans to bring back what `later` steps have removed, where that is needed. If an object
// is gone for good, that is a conflict.
void add_pruned_objects(Landing& landing, ProjectHistory& history, const std::vector<Step>& later);

}  // namespace keepup
