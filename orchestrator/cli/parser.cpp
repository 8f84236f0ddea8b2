#include "cli/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <span>

#include "cli/command.h"
#include "cli/report.h"

namespace keepup::cli {
namespace {

// The first word of a command line picks the few commands whose options are worth building.
const std::vector<std::pair<std::string, Commands (*)()>>& families() {
  static const std::vector<std::pair<std::string, Commands (*)()>> all{
      {"run", launch_commands},         {"agent", launch_commands},    {"init", init_commands},
      {"doctor", doctor_commands},      {"up", launch_commands},       {"exec", launch_commands},
      {"down", launch_commands},        {"ps", ps_commands},           {"logs", logs_commands},
      {"history", history_commands},    {"diff", history_commands},    {"undo", history_commands},
      {"checkpoint", history_commands}, {"apply", history_commands},   {"discard", history_commands},
      {"clean", history_commands},      {"sandbox", sandbox_commands}, {"approvals", approvals_commands},
      {"policy", policy_commands},      {"profile", profile_commands}, {"draft", draft_commands},
      {"audit", audit_commands},        {"serve", server_commands},    {"mcp", server_commands},
      {"hook", hook_commands},          {"daemon", daemon_commands},   {"generate", manual_commands},
      {"complete", completion_commands}};
  return all;
}

Commands commands_under(const std::string& word) {
  Strings known;
  for (const auto& [name, make] : families()) {
    known.push_back(name);
    if (name != word) continue;
    Commands commands = make();
    std::erase_if(commands, [&](const Command& command) { return split(command.name, ' ').front() != word; });
    return commands;
  }
  throw Error(
      cat("unknown command '", word, "'"),
      word.starts_with('-') ? "options go after the command, as in 'keepup run -p ci -- make'" : suggest(word, known));
}

int print_overview(const std::string& only) {
  print(
      "Runs a command in a sandbox, asks before it crosses the fence, and logs each decision.\n\nUsage: keepup COMMAND "
      "[OPTIONS]\n\n");
  Table rows;
  const Commands commands = only.empty() ? all_commands() : commands_under(only);
  for (const Command& command : commands) rows.push_back({cat("  ", command.name), command.summary});
  print_table(rows);
  print(cat("\nExample: ", commands.front().example, "\n'keepup COMMAND --help' gives a command's options.\n"));
  return 0;
}

void reject_extras(const Command& command, const Strings& extras) {
  if (extras.empty()) return;
  const std::string& word = extras.front();
  if (!word.starts_with('-'))
    throw Error(cat("keepup ", command.name, " does not take '", word, "'"), cat("for example: ", command.example));
  Strings names{"--help"};
  for (const Option& option : command.options) names.push_back(long_name(option));
  throw Error(cat("keepup ", command.name, " has no option '", word, "'"),
              cat(suggest(word.substr(0, word.find('=')), names),
                  command.name == "agent" ? "; the agent's own options go after --" : ""));
}

// Where the sandboxed command starts: after `--`, or at the first word that is neither ours nor an option's value.
std::size_t own_word_count(const Command& command, const Strings& words) {
  bool wants_operand = !command.operand.empty();
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--" || (!words[i].starts_with('-') && !std::exchange(wants_operand, false))) return i;
    const auto takes_value = [&](const Option& option) {
      return !option.value.empty() && contains(split(option.names, ','), words[i]);
    };
    if (words[i].starts_with('-') && std::ranges::any_of(command.options, takes_value)) ++i;
  }
  return words.size();
}

int parse_and_run(const Command& command, Strings words) {
  Arguments arguments;
  if (!command.trailing.empty()) {
    const auto end = words.begin() + static_cast<std::ptrdiff_t>(own_word_count(command, words));
    arguments.command.assign(end != words.end() && *end == "--" ? end + 1 : end, words.end());
    words.erase(end, words.end());
  }
  CLI::App app(command.summary, cat("keepup ", command.name));
  app.allow_extras()->footer(cat("Example: ", command.example));
  std::map<const CLI::Option*, const Option*> declared;
  const bool has_options = std::ranges::any_of(words, [](const std::string& word) { return word.starts_with('-'); });
  // Declaring them all takes a tenth of this program's time.
  for (const Option& option : has_options ? std::span(command.options) : std::span<const Option>()) {
    const std::string& help = option.help;
    CLI::Option* added =
        option.value.empty()
            ? app.add_flag(option.names, help)->disable_flag_override()
            : app.add_option(option.names, help)->type_name(option.value)->take_all()->allow_extra_args(false);
    if (option.value.starts_with('[') && option.value.ends_with(']')) added->expected(0, 1);
    declared[added] = &option;
  }
  std::string* operand = &arguments.operand;
  for (const std::string& name : split(command.operand, ' ')) {
    const bool optional = name.starts_with('[');
    app.add_option(optional ? name.substr(1, name.size() - 2) : name,
                   *std::exchange(operand, &arguments.second_operand), "")
        ->required(!optional);
  }
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return 0;
  } catch (const CLI::ParseError& error) {
    throw Error(cat("keepup ", command.name, ": ", error.what()), cat("for example: ", command.example));
  }
  reject_extras(command, app.remaining());
  std::map<const CLI::Option*, std::size_t> taken;
  for (const CLI::Option* option : app.parse_order()) {
    arguments.has_operand |= option->get_positional();
    if (declared.contains(option))
      arguments.given.emplace_back(declared[option], option->results().at(taken[option]++));
  }
  return command.run(arguments);
}

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h" || word == "help"; }

}  // namespace

int dispatch(Strings words) {
  if (words.empty()) throw Error("no command was given", "try 'keepup run -- CMD', or see 'keepup --help'");
  if (asks_for_help(words[0])) return print_overview("");
  if (words[0] == "--version") {
    print("keepup " KEEPUP_VERSION "\n");
    return 0;
  }
  const Commands commands = commands_under(words[0]);
  // A command may have subcommands too.
  const bool has_subcommand =
      words.size() > 1 && std::ranges::count(commands, cat(words[0], ' ', words[1]), &Command::name) > 0;
  if (commands.front().name == words[0] && !has_subcommand)
    return parse_and_run(commands.front(), {words.begin() + 1, words.end()});
  words.resize(std::max<std::size_t>(words.size(), 2));
  if (asks_for_help(words[1])) return print_overview(words[0]);
  Strings choices;
  for (const Command& command : commands) {
    choices.push_back(split(command.name, ' ').back());
    if (choices.back() == words[1]) return parse_and_run(command, {words.begin() + 2, words.end()});
  }
  if (words[1].empty())
    throw Error(cat("keepup ", words[0], " needs a subcommand"), cat("use one of: ", join(choices, ", ")));
  throw Error(cat("unknown command '", words[0], ' ', words[1], "'"), suggest(words[1], choices));
}

Commands all_commands() {
  Commands all;
  for (const auto& family : families()) std::ranges::move(commands_under(family.first), std::back_inserter(all));
  return all;
}

}  // namespace keepup::cli
