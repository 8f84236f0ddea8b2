#pragma once

#include "base/json.h"

// A log record as one line, with its line end. Text from a sandbox stays text in each.
namespace keepup::cli {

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
