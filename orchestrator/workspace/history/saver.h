// Saves the content of the files that a refresh has found changed, or notes in each one's state why it does not.
#pragma once

#include "workspace/history/keeping_rules.h"

namespace keepup {

// Gets a line for the user, about once a second while saving takes long.
using SaveProgress = std::function<void(const std::string& line)>;

struct SaveJob {
  std::int64_t tree = workspace_tree;
  HiddenFiles hidden;
  // A launch has just planned, so `hidden` is complete; the files that were withheld are considered again.
  bool is_launch = false;
  bool has_new_limits = false;
  bool distrusts_new_packs = false;
  SaveProgress progress;
  Clock::time_point began = Clock::now();
};

// `earlier` is what the refresh gave; any other path whose state changes here is added to it.
// Gives the number of steps that were dropped to make room.
std::int64_t save_contents(ProjectHistory& history, TreeAccess& tree, TreeIndex::States& earlier, const SaveJob& job);

// The largest of these files, with their sizes, for a message.
std::string largest_paths(const TreeIndex& index, const Strings& keys);

}  // namespace keepup
