// Formats a log record as one line, with its line end. Each format escapes text from a sandbox, which a terminal,
// spreadsheet or web page could otherwise obey.
#pragma once

#include "base/json.h"

namespace keepup::cli {

// What happened, in a few words, without the time, the run or a line end. It is not escaped.
std::string record_message(const Json& record);

std::string text_row(const Json& record);
std::string csv_header();
std::string csv_row(const Json& record);
std::string markdown_header();
std::string markdown_row(const Json& record);

std::string json_row(const Json& record);

// For CI: a short Markdown table of decisions, and a GitHub annotation for each denial. Other records give nothing.
std::string summary_header();
std::string summary_row(const Json& record);
std::string github_row(const Json& record);

}  // namespace keepup::cli
