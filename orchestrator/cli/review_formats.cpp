#include "cli/review_formats.h"

#include <tuple>

#include "team/version.h"

namespace keepup::cli {
namespace {

std::string in_words(const Json& value) {
  Strings parts;
  for (const Json& item : value.list()) parts.push_back(in_words(item));
  for (const auto& [name, member] : value.members()) parts.push_back(cat(name, ": ", in_words(member)));
  return value.is_list() || value.is_object() ? join(parts, value.is_list() ? ", " : "; ") : value.plain();
}

std::vector<std::pair<std::string, std::string>> facts_of(const Json& summary) {
  std::vector<std::pair<std::string, std::string>> facts;
  for (const char* key :
       {"status", "description", "command", "model", "tools", "access", "budget", "provenance", "needs_owner"}) {
    const std::string words =
        std::string_view(key) == "command" ? shell_line(summary[key].strings()) : in_words(summary[key]);
    facts.emplace_back(replace_all(key, "_", " "), words.empty() ? "none" : words);
  }
  return facts;
}

std::string title_of(const Json& summary) {
  return cat("Draft ", summary["name"].text(), ", version ", short_version(summary["version"].text()));
}

std::string diff_title(const Json& summary) {
  const std::string against = summary["active"].is_null()
                                  ? "the defaults, as no version is active"
                                  : cat("the active version ", short_version(summary["active"].text()));
  return cat(summary["diff"].list().empty() ? "No changes from " : "Changes from ", against);
}

// Each changed line: its sign, its effect and its text. A text of several lines shows only those that differ.
std::vector<Strings> diff_rows(const Json& summary) {
  std::vector<Strings> rows;
  for (const Json& change : summary["diff"].list()) {
    const Strings from = split(change["from"].text(), '\n');
    const Strings to = split(change["to"].text(), '\n');
    const std::size_t before = rows.size();
    const auto add = [&](const char* sign, const std::string& line) {
      rows.push_back({sign, change["effect"].text(), cat(change["key"].text(), ": ", line)});
    };
    for (const auto& [sign, lines, others] : {std::tuple{"-", &from, &to}, {"+", &to, &from}}) {
      for (const std::string& line : *lines) {
        if (!contains(*others, line)) add(sign, line);
      }
    }
    if (rows.size() == before) add("~", "(reordered, or only blank lines differ)");
  }
  return rows;
}

}  // namespace

std::string review_as_text(const Json& summary) {
  Strings lines{title_of(summary)};
  for (const auto& [name, words] : facts_of(summary))
    lines.push_back(cat("  ", name, std::string(13 - name.size(), ' '), words));
  if (!summary["instructions"].is_null()) lines.insert(lines.end(), {"", "Instructions"});
  for (const std::string& line : split(summary["instructions"].text(), '\n')) lines.push_back(cat("  | ", line));
  lines.insert(lines.end(), {"", diff_title(summary)});
  for (const Strings& row : diff_rows(summary))
    lines.push_back(cat("  ", row[0], ' ', row[1], std::string(11 - row[1].size(), ' '), row[2]));
  if (!summary["warnings"].list().empty()) lines.insert(lines.end(), {"", "Warnings"});
  for (const Json& warning : summary["warnings"].list()) lines.push_back(cat("  ", warning["text"].text()));
  std::string text;
  for (const std::string& line : lines) text += cat(printable(line), '\n');
  return text;
}

std::string review_as_markdown(const Json& summary) {
  std::string text = cat("### ", markdown_text(title_of(summary)), "\n\n");
  for (const Json& warning : summary["warnings"].list())
    text += cat("- **Warning:** ", markdown_text(warning["text"].text()), '\n');
  text += "\n| | |\n| --- | --- |\n";
  for (const auto& [name, words] : facts_of(summary)) text += cat("| ", name, " | ", markdown_text(words), " |\n");
  text += cat("\n#### ", diff_title(summary), '\n',
              summary["diff"].list().empty() ? "" : "\n| | effect | line |\n| --- | --- | --- |\n");
  for (const Strings& row : diff_rows(summary))
    text += cat("| ", row[0], " | ", row[1], " | ", markdown_text(row[2]), " |\n");
  if (!summary["instructions"].is_null()) text += "\n#### Instructions\n\n";
  // Indented lines are a code block that nothing in them can end.
  for (const std::string& line : split(summary["instructions"].text(), '\n'))
    text += cat("    ", printable(line), '\n');
  return text;
}

}  // namespace keepup::cli
