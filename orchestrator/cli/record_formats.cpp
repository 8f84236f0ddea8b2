#include "cli/record_formats.h"

#include <array>

#include "base/slice.h"
#include "store/json_forms.h"

namespace keepup::cli {
namespace {

constexpr std::array own_columns{"seq",      "time",       "run",  "event",  "kind", "target",
                                 "decision", "decided_by", "rule", "reason", "hash"};
constexpr std::array sandbox_columns{"backend", "profile", "mode", "network", "container_id", "image", "image_id"};

// The members that have no column of their own.
std::string details_of(const Json& record) {
  Strings pairs;
  for (const auto& [name, value] : record.members()) {
    if (!contains(own_columns, name) && name != "sandbox" && !value.is_null())
      pairs.push_back(cat(name, '=', value.plain()));
  }
  return join(pairs, " ");
}

Strings column_names() {
  Strings names(own_columns.begin(), own_columns.end());
  names.insert(names.end(), sandbox_columns.begin(), sandbox_columns.end());
  names.emplace_back("details");
  return names;
}

Strings cells_of(const Json& record, std::string (*escape)(const std::string&)) {
  Strings cells;
  for (const char* name : own_columns) cells.push_back(escape(record[name].plain()));
  for (const char* name : sandbox_columns) cells.push_back(escape(record["sandbox"][name].text()));
  cells.push_back(escape(details_of(record)));
  return cells;
}

// A spreadsheet takes a cell that starts with =, +, - or @ for a formula, and some split cells at semicolons.
std::string csv_cell(const std::string& text) {
  std::string cell = printable(text);
  const auto starts_formula = [&](std::size_t at) {
    const std::size_t first = cell.find_first_not_of(" \"", at);
    return first != std::string::npos && contains(std::string_view("=+-@"), cell[first]);
  };
  for (std::size_t at = cell.find(';'); at != std::string::npos; at = cell.find(';', at + 1)) {
    if (starts_formula(at + 1)) cell.insert(at + 1, 1, '\'');
  }
  if (starts_formula(0)) cell.insert(0, 1, '\'');
  return cell.find_first_of("\",;") == std::string::npos ? cell : cat('"', replace_all(cell, "\"", "\"\""), '"');
}

std::string change_rows(const Json& record) {
  constexpr std::size_t most_rows = 100;
  const Json::List& changes = record["changes"].list();
  std::string rows;
  const auto add = [&](const std::string& what, const char* kind, const std::string& target, const std::string& why) {
    rows += cat("| ", markdown_text(what), " | ", kind, " | ", markdown_text(target.substr(0, 300)), " | ",
                markdown_text(why), " |\n");
  };
  for (const Json& change : at_most(most_rows, changes))
    add(change["change"].text(), "file", change["path"].text(), change["protected"].boolean() ? "protected" : "");
  if (const std::int64_t more = record["count"].integer() - std::int64_t{most_rows}; more > 0)
    add("changed", "file", cat("and ", more, " more"), "");
  for (const Json& ref : at_most(most_rows, record["refs"].list()))
    add("moved", "ref", ref["name"].text(), cat("to ", ref["after"].is_null() ? "nothing" : ref["after"].text()));
  return rows;
}

}  // namespace

std::string record_message(const Json& record) {
  const std::string& event = record["event"].text();
  std::string rest = details_of(record);
  if (!record["reason"].is_null()) rest += cat(" reason=", record["reason"].text());
  if (event == "run")
    rest = cat(record["action"].text(), ": ", record["command"].text(), " (",
               parse_sandbox_summary(record["sandbox"]).text(), ")");
  if (event == "start") rest = cat("container ", record["sandbox"]["container_id"].text().substr(0, 12));
  if (event == "changes") {
    Strings paths;
    for (const Json& change : record["changes"].list())
      paths.push_back(cat(change["change"].text(), ' ', change["path"].text()));
    rest = cat(counted(record["count"].integer(), "file"), record["step"].is_null() ? "" : " in step ",
               record["step"].text(), paths.empty() ? "" : ": ", some_of(paths));
  }
  if (event == "decision") {
    rest = cat(record["decision"].text(), ' ', record["kind"].text(), ' ', record["target"].text(), " (",
               record["decided_by"].text(), record["rule"].is_null() ? "" : " ", record["rule"].text(), ": ",
               record["reason"].text(), ")");
  }
  return cat(event, ' ', rest);
}

std::string text_row(const Json& record) {
  return cat(printable(cat(record["time"].text(), ' ', record["run"].text().substr(0, 8), ' ', record_message(record))),
             '\n');
}

std::string csv_header() { return cat(join(column_names(), ","), '\n'); }
std::string csv_row(const Json& record) { return cat(join(cells_of(record, csv_cell), ","), '\n'); }

std::string markdown_header() {
  return cat("| ", join(column_names(), " | "), " |\n| ", join(Strings(column_names().size(), "---"), " | "), " |\n");
}

std::string markdown_row(const Json& record) { return cat("| ", join(cells_of(record, markdown_text), " | "), " |\n"); }

std::string json_row(const Json& record) { return cat(record.dump(), '\n'); }

std::string summary_header() { return "| decision | kind | target | why |\n| --- | --- | --- | --- |\n"; }

std::string summary_row(const Json& record) {
  if (record["event"].text() == "changes") return change_rows(record);
  if (record["event"].text() != "decision") return {};
  Strings cells;
  for (const char* name : {"decision", "kind", "target", "reason"})
    cells.push_back(markdown_text(record[name].text().substr(0, 300)));
  return cat("| ", join(cells, " | "), " |\n");
}

std::string github_row(const Json& record) {
  if (record["decision"].text() != "deny") return {};
  const std::string message = printable(cat(record["target"].text(), ": ", record["reason"].text()));
  return cat("::error title=keepup denied ", record["kind"].text(), "::", replace_all(message, "%", "%25"), '\n');
}

}  // namespace keepup::cli
