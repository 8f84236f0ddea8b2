// Turns a log record into OpenTelemetry's form, as the JSON encoding of OTLP has it. docs/collectors.md lists the
// attributes.
#pragma once

#include "cli/collectors/record_facts.h"

namespace keepup::cli {

// A whole `LogsData` message with this one record in it, which is what a line of an OTLP file holds.
Json otlp_logs(const ExportedRecord& exported, const Exporter& exporter);

}  // namespace keepup::cli
