// Steps that were open at the same time may each hold some of the same change to a path, and the order in which they
// ended says nothing about the order of their writes. So such changes are joined before they are taken back.
#pragma once

#include "workspace/history/ref_landing.h"

namespace keepup {

// `changes` has an entry for each of `steps`, which are newest first. A joined change goes to the newest of its steps.
void join_overlapping(const std::vector<Step>& steps, std::vector<FileChanges>& changes);
void join_overlapping(const std::vector<Step>& steps, std::vector<RefMoves>& changes);

}  // namespace keepup
