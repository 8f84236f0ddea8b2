#pragma once

#include "broker/tripwire.h"
#include "gate/gate.h"

namespace keepup {

// Logs each finding, and gives the lines to show.
Strings report_findings(const Tripwire::Findings& findings, const std::string& workspace, Gate& gate);

}  // namespace keepup
