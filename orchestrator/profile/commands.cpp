#include "profile/commands.h"

#include "base/json.h"
#include "base/shell.h"
#include "profile/values.h"

namespace keepup {
namespace {

struct SplitLine {
  Strings words;
  bool needs_shell = false;
};

SplitLine split_line(std::string_view line) {
  SplitLine result;
  char quote = 0;
  bool in_word = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quote == 0 && contains(std::string_view(" \t\n"), letter)) {
      result.needs_shell |= letter == '\n' && !trim(line.substr(at)).empty();
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) result.words.emplace_back();
    if (letter == '\\' && quote != '\'' && at + 1 < line.size()) {
      if (line[++at] != '\n') result.words.back() += line[at];
    } else if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      result.needs_shell |= contains(std::string_view(quote == 0 ? ";&|<>()$`" : quote == '"' ? "$`" : ""), letter);
      result.words.back() += letter;
    }
  }
  if (quote != 0) throw Error(cat("a quote in '", line, "' is never closed"), "close it");
  return result;
}

Json as_json(const std::string& text) {
  return text.starts_with("[\"") || text.starts_with("{\"") || text == "[]" ? Json::parse_or_null(text) : Json();
}

}  // namespace

std::string command_text(const Strings& words) { return Json(words).dump(); }

std::string command_text(const yaml::Node& node) {
  return node.type == yaml::Node::Type::list ? command_text(node.texts()) : node.text();
}

std::string step_text(const yaml::Node& node) {
  if (!node.is_map()) return command_text(node);
  Json commands = Json::object();
  for (const yaml::Node& entry : node.entries()) {
    // YAML reads `echo done: yes` as a map.
    if (!is_plain_name(entry.key)) node.text();
    commands.set(entry.key, command_text(entry));
  }
  return commands.dump();
}

const std::string& checked_command(const std::string& text) {
  if (trim(text).empty() || text == "{}") throw Error("the command is empty", "give one, or leave it out");
  return text;
}

Strings parse_command(const std::string& text) {
  const Json words = as_json(text);
  return words.is_list() || text.empty() ? words.strings() : command_words(text);
}

Strings parse_arguments(const std::string& text) {
  if (as_json(text).is_list()) return parse_command(text);
  SplitLine line = split_line(text);
  return line.needs_shell ? Strings{"sh", "-c", text} : std::move(line.words);
}

Strings split_quoted(std::string_view line) { return split_line(line).words; }

Strings health_command(const Strings& test) {
  if (test.empty() || test.front() == "NONE") return {};
  Strings words(test.begin() + 1, test.end());
  if (words.empty() || (test.front() != "CMD" && test.front() != "CMD-SHELL"))
    throw Error("the health check has no command", "write it like [CMD, pg_isready] or [CMD-SHELL, 'redis-cli ping']");
  return test.front() == "CMD" ? words : Strings{"sh", "-c", join(words, " ")};
}

SetupStep parse_step(const std::string& text) {
  const Json several = as_json(text);
  SetupStep step;
  const auto add = [&](const std::string& command) {
    // A plain line may still be one of the shell's own commands, such as `exit 1`.
    const Json words = as_json(checked_command(command));
    step.push_back(words.is_list() ? words.strings() : Strings{"sh", "-c", command});
    if (step.back().empty()) checked_command("");
  };
  for (const auto& member : several.members()) add(member.second.text());
  if (step.empty()) add(text);
  return step;
}

std::string step_line(const SetupStep& step) {
  Strings lines;
  for (const Strings& words : step) lines.push_back(typed_line(words));
  return join(lines, " & ");
}

std::string setup_line(const std::vector<SetupStep>& steps) {
  Strings lines;
  for (const SetupStep& step : steps) lines.push_back(step_line(step));
  return join(lines, " && ");
}

}  // namespace keepup
