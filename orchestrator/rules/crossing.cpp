#include "rules/crossing.h"

#include "base/path.h"
#include "rules/command.h"

namespace keepup {

Strings kind_keys() {
  Strings keys;
  for (const CrossingKind kind : all_kinds) keys.push_back(key_of(kind));
  return keys;
}

std::string Crossing::id() const {
  // A yes to adding commits to a ref is no yes to losing them.
  const std::string change = kind == CrossingKind::push && args.size() > 1 ? args[1] : "";
  const char* loss = change == "deletion" ? " (deletion)" : change.ends_with("rewrite") ? " (rewrite)" : "";
  return cat("keepup:", name_of(kind), ':', target, loss);
}

Crossing network_crossing(const Endpoint& endpoint) {
  return {.kind = CrossingKind::network,
          .target = endpoint.text(),
          .tool = "connect",
          .args = {endpoint.text()},
          .endpoint = endpoint};
}

Crossing write_crossing(const std::string& path) {
  return {.kind = CrossingKind::file_write, .target = path, .tool = "write", .args = {path}};
}

Crossing setting_crossing(Crossing rename, const std::string& key, const std::string& value) {
  // A key may hold '=' too. It is then a word of its own, or approving one setting could approve a different one.
  rename.quoted = contains(key, '=') ? Strings{key, value} : Strings{cat(key, '=', value)};
  rename.target += cat(' ', shell_line(rename.quoted));
  rename.args.insert(rename.args.end(), {key, value});
  return rename;
}

std::string written_path(const std::string& target, const Strings& args) {
  constexpr std::size_t words_of_a_setting = 5;
  return args.size() == words_of_a_setting && target.starts_with(cat(args[2], ' ')) ? args[2] : target;
}

Crossing escalation_crossing(const std::string& target) {
  return {.kind = CrossingKind::escalation, .target = target, .tool = "launch", .args = {target}};
}

Crossing command_crossing(SimpleCommand command) {
  // Wrappers are left out, so that one answer covers both the launch and the program that it then starts.
  Strings words = command.unparsed ? command.words : plain_words(command.words);
  if (words.empty()) words.emplace_back();
  return {.kind = CrossingKind::command,
          .target = shell_line(words),
          .tool = base_name(words.front()),
          .args = Strings(words.begin() + 1, words.end()),
          .command = std::move(command),
          .quoted = words};
}

Crossing tool_crossing(const std::string& name, ToolArguments arguments) {
  Strings words;
  for (const auto& [key, value] : arguments) words.push_back(cat(key, '=', value));
  return {.kind = CrossingKind::tool,
          .target = words.empty() ? name : cat(name, ' ', shell_line(words)),
          .tool = name,
          .args = words,
          .tool_arguments = std::move(arguments),
          .quoted = words};
}

ToolArguments parse_tool_arguments(const Strings& words) {
  ToolArguments arguments;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) throw Error(cat("'", word, "' is not a tool argument"), "write it as name=value");
    arguments[word.substr(0, equals)] = word.substr(equals + 1);
  }
  return arguments;
}

}  // namespace keepup
