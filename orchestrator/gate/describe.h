// Shows a request for approval to a person, or to a harness.
#pragma once

#include "store/approvals.h"

namespace keepup {

// A request as the prompt and the full-screen view show it: a heading, then one printable line for each detail.
Strings describe_approval(const Approval& approval);

std::string resolve_command(const std::string& short_id);

// The request as the JSON text of an AG-UI `approval-requested` event.
std::string approval_event(const Approval& approval);
// The thread of a request's AG-UI event: the caller's own name for it, else the sandbox's id.
const std::string& thread_of(const Request& request);

}  // namespace keepup
