// Turns a log record into an event of the Open Cybersecurity Schema Framework, version 1.5.0. docs/collectors.md lists
// the classes and fields.
#pragma once

#include "cli/collectors/record_facts.h"

namespace keepup::cli {

// Each member of the record is in a field of the event, or else under `unmapped`.
Json ocsf_event(const ExportedRecord& exported, const Exporter& exporter);

}  // namespace keepup::cli
