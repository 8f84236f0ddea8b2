// Shows a patch: to a program exactly, and to a person in colour, in a pager, and with nothing that a terminal obeys.
#pragma once

#include "base/fd.h"
#include "wire/history_messages.h"

namespace keepup::cli {

// Each reads the file from its start.
void print_patch(const Fd& patch);
// `notes` come first. The pager is the one that KEEPUP_PAGER or PAGER names, else the system's `less`; never git's,
// since a sandbox may have written the settings that name it.
void page_patch(const Fd& patch, const Strings& notes);

void print_line_counts(const std::vector<wire::LineCounts>& files);
std::string describe_ref(const wire::RefChange& ref);

}  // namespace keepup::cli
