#include "cli/manual.h"

namespace keepup::cli {
namespace {

// The body of a shell `case` on the words typed so far. It sets `choices` to the subcommands or options that may
// follow.
std::string command_cases(const Commands& commands) {
  std::map<std::string, Strings> families;
  std::string text;
  for (const Command& command : commands) {
    const Strings words = split(command.name, ' ');
    add_unique(families[""], words.front());
    if (words.size() > 1) families[cat(words.front(), ' ')].push_back(words.back());
    Strings options{"--help"};
    for (const Option& option : command.options) options.push_back(long_name(option));
    // The first case that fits is taken, so `hook install` has to come before `hook`.
    text.insert(0, cat("    '", command.name, " '*) choices='", join(options, " "), "' ;;\n"));
  }
  for (const auto& [typed, names] : families)
    text.insert(0, cat("    '", typed, "') choices='", join(names, " "), "' ;;\n"));
  return text;
}

// These take an id first, or an option.
constexpr const char* operand_cases = R"sh(  [[ $current == -* ]] || case $typed in
    'approvals resolve ' | 'approvals resolve --allow ' | 'approvals resolve --deny ') choices=$(keepup complete requests 2>/dev/null) ;;
    'approvals revoke ') choices=$(keepup complete grants 2>/dev/null) ;;
    'diff ' | 'undo ' | 'diff --since ' | 'undo --since ') choices=$(keepup complete steps 2>/dev/null) ;;
    'apply ' | 'discard ') choices=$(keepup complete stages 2>/dev/null) ;;
  esac
)sh";

constexpr const char* value_cases = R"sh(    *' -- '*) choices= ;;
    *' -p ' | *' --profile ' | 'profile show ') choices=$(keepup complete profiles 2>/dev/null) ;;
    *' --name ' | 'exec ' | 'down ' | 'logs ') choices=$(keepup complete sandboxes 2>/dev/null) ;;
    'agent ' | *' --agent ') choices=$(keepup complete agents 2>/dev/null) ;;
    *' --kind ') choices='network fileWrite escalation command tool' ;;
    *' -s ' | *' --sandbox ') choices='read-only workspace-write full-access' ;;
    *' -a ' | *' --approval ') choices='on-request never' ;;
    *' --network ') choices='none gated open' ;;
    *' --backend ') choices='docker kubernetes process' ;;
    *' --scope ') choices='once run project' ;;
)sh";

// Options are offered only once a dash is typed, which leaves the shell to offer files.
std::string choosing(const Commands& commands) {
  return cat("  case $typed in\n", value_cases, command_cases(commands), "  esac\n", operand_cases,
             "  [[ $choices == -* && $current != -* ]] && choices=\n");
}

}  // namespace

std::string bash_completion(const Commands& commands) {
  return cat(R"sh(_keepup() {
  local choices='' typed='' word current=${COMP_WORDS[COMP_CWORD]}
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do typed+="$word "; done
)sh",
             choosing(commands), R"sh(  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}
complete -o default -F _keepup keepup
)sh");
}

std::string zsh_completion(const Commands& commands) {
  return cat(R"sh(#compdef keepup
  local choices='' typed='' word current=${words[CURRENT]}
  for word in "${(@)words[2,CURRENT-1]}"; do typed+="$word "; done
)sh",
             choosing(commands), R"sh(  if [[ -n $choices ]]; then compadd -- ${=choices}; else _files; fi
)sh");
}

}  // namespace keepup::cli
