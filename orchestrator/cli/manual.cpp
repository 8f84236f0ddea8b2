#include "cli/manual.h"

#include "cli/context.h"
#include "cli/parser.h"
#include "cli/report.h"

namespace keepup::cli {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 7> statuses{
    {{"75", "not started, because an approval is pending"},
     {"77", "not started, because it was denied; or, with --fail-on-deny, a denial on the way"},
     {"124", "the timeout was reached"},
     {"125", "keepup failed or was misconfigured"},
     {"126", "the command cannot be executed"},
     {"127", "the command was not found"},
     {"128+N", "the command was ended by signal N; 137 also for the memory and output limits"}}};

bool is_shared(const Option& option) {
  static const std::vector<Option> shared = profile_options();
  return std::ranges::find(shared, option.names, &Option::names) != shared.end();
}

bool takes_shared(const Command& command) {
  return std::ranges::count_if(command.options, is_shared) == std::ssize(profile_options());
}

std::vector<Option> own_options(const Command& command) {
  std::vector<Option> options = command.options;
  if (takes_shared(command)) std::erase_if(options, is_shared);
  return options;
}

std::string synopsis(const Command& command) {
  return cat("keepup ", command.name, command.operand.empty() ? "" : " ", command.operand,
             takes_shared(command) ? " [PROFILE OPTIONS]" : "", own_options(command).empty() ? "" : " [OPTIONS]",
             command.trailing.empty() ? "" : cat(" [-- ", command.trailing, "...]"));
}

std::string spelling(const Option& option) {
  return cat(replace_all(option.names, ",", ", "), option.value.empty() ? "" : " ", option.value);
}

std::string roff(const std::string& text) {
  return cat("\\&", replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"));
}

std::string roff_options(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options)
    text += cat(".TP\n\\fB", roff(spelling(option)), "\\fR\n", roff(option.help), '\n');
  return text;
}

std::string markdown_options(const std::vector<Option>& options) {
  std::string text = options.empty() ? "" : "\n| option | meaning |\n|---|---|\n";
  for (const Option& option : options)
    text += cat("| `", spelling(option), "` | ", option.help, option.key.empty() ? "" : cat(" (`", option.key, "`)"),
                " |\n");
  return text;
}

int print_generated(const Arguments& arguments) {
  const std::map<std::string, std::string (*)(const Commands&)> makers{
      {"bash", bash_completion}, {"zsh", zsh_completion}, {"man", man_page}, {"markdown", markdown_reference}};
  if (!makers.contains(arguments.operand))
    throw Error(cat("unknown format '", arguments.operand, "'"), "use bash, zsh, man or markdown");
  print(makers.at(arguments.operand)(all_commands()));
  return 0;
}

}  // namespace

std::string man_page(const Commands& commands) {
  std::string text =
      ".TH KEEPUP 1 \"\" \"keepup " KEEPUP_VERSION
      "\"\n.nh\n.ad l\n.SH NAME\nkeepup \\- run a command in a sandbox that asks before anything crosses its fence\n"
      ".SH SYNOPSIS\n.B keepup\nCOMMAND [OPTIONS]\n.SH DESCRIPTION\nkeepup runs a command in a container made from a "
      "named profile. A gate stops each attempt to cross that fence and "
      "asks, and each decision is logged.\n.SH COMMANDS\n";
  for (const Command& command : commands) {
    text += cat(".SS \"", roff(synopsis(command)), "\"\n", roff(command.summary), ". For example:\n.IP\n",
                roff(command.example), '\n', roff_options(own_options(command)));
  }
  text += cat(".SH \"PROFILE OPTIONS\"\n", roff_options(profile_options()),
              ".SH \"EXIT STATUS\"\nThat of the command, except:\n");
  for (const auto& [status, meaning] : statuses) text += cat(".TP\n.B ", status, '\n', roff(meaning), '\n');
  return cat(text,
             ".SH FILES\n.TP\n/etc/keepup/, ~/.config/keepup/, .keepup/\nThe system, user and project layers: "
             "config.yaml, policy.yaml and profiles/.\n"
             ".TP\n~/.local/state/keepup/\nThe log, requests, grants, histories and caches.\n");
}

std::string markdown_reference(const Commands& commands) {
  std::string text =
      "# Commands\n\nThis page is the output of `keepup generate markdown`. stdout belongs to the command; keepup "
      "writes to stderr.\n\n"
      "## Exit status\n\nThat of the command, except:\n\n| status | meaning |\n|---|---|\n";
  for (const auto& [status, meaning] : statuses) text += cat("| ", status, " | ", meaning, " |\n");
  text += cat("\n## Profile options\n\nThe [profile key](profiles.md#keys) that each one sets is in brackets.\n",
              markdown_options(profile_options()));
  for (const Command& command : commands) {
    text += cat("\n## ", command.name, "\n\n`", synopsis(command), "`\n\n", command.summary, ". For example: `",
                command.example, "`\n", markdown_options(own_options(command)));
  }
  return text;
}

Commands manual_commands() {
  return {{"generate",
           "Print completion for bash or zsh, or this manual as man or markdown",
           "keepup generate bash",
           print_generated,
           {},
           "FORMAT"}};
}

}  // namespace keepup::cli
