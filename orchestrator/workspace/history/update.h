// Brings a tree's baseline up to date. Every change that it finds goes into each step that is open on that tree, or
// into an `outside` step when none is, so no saved state is dropped before it expires.
#pragma once

#include "workspace/history/saver.h"

namespace keepup {

struct UpdateOptions {
  // Of a launch that has just planned. They hold from now on.
  const SaveRules* launch_rules = nullptr;
  TreeIndex::Links links = TreeIndex::Links::none_made;
  SaveProgress progress;
  // Changes that a step has already.
  const FileChanges* recorded = nullptr;
};

// Gives lines for the user. A tree is left as it was in the database if this throws.
Strings update_baseline(ProjectHistory& history, std::int64_t tree, const UpdateOptions& options = {});

// Adds a step, unless none of the changes could be taken back. They were made after `began_us`.
void add_outside_step(ProjectHistory& history, FileChanges changes, std::int64_t began_us = now_us());

}  // namespace keepup
