#pragma once

#include "store/approvals.h"

namespace keepup {

// A request as the prompt and the full-screen view show it: a heading, then one printable line for each detail.
Strings describe_approval(const Approval& approval);
// "docker, profile ci: workspace-write, approval never, network gated"
std::string describe_sandbox(const Json& sandbox);
std::string resolve_command(const std::string& short_id);

// The request as an AG-UI `approval-requested` event. Its thread and run are the caller's, else the sandbox and the
// run.
Json approval_event(const Approval& approval);

}  // namespace keepup
