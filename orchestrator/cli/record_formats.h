#pragma once

#include "base/json.h"

// A log record as one line, with its line end. Text from a sandbox stays text in each.
namespace keepup::cli {

std::string text_row(const Json& record);
std::string csv_header();
std::string csv_row(const Json& record);
std::string markdown_header();
std::string markdown_row(const Json& record);

}  // namespace keepup::cli
