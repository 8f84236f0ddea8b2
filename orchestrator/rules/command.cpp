#include "rules/command.h"

#include <array>
#include <map>

#include "base/path.h"

namespace keepup {
namespace {

constexpr int max_layers = 16;

// Describes the options that come between a program's name and the command or subcommand that it runs.
struct Preamble {
  Strings with_value;
  Strings risky;     // these can change what runs
  int operands = 0;  // words after the options that are not yet the command
};

const std::map<std::string, Preamble>& wrappers() {
  static const std::map<std::string, Preamble> table{
      {"env", {{"-u", "--unset", "-C", "--chdir"}, {"-S", "--split-string"}}},
      {"timeout", {{"-s", "--signal", "-k", "--kill-after"}, {}, 1}},
      {"nice", {{"-n", "--adjustment"}}},
      {"ionice", {{"-c", "-n", "--class", "--classdata"}}},
      {"stdbuf", {{"-i", "-o", "-e"}}},
      {"time", {{"-f", "-o", "--format", "--output"}}},
      {"exec", {{"-a"}}},
      {"nohup", {}},
      {"setsid", {}},
      {"command", {}}};
  return table;
}

const std::map<std::string, Preamble>& global_options() {
  static const Preamble node{
      {"-C", "--prefix", "-w", "--workspace", "--registry", "--cwd", "--dir", "--filter", "--loglevel"}};
  static const std::map<std::string, Preamble> table{
      {"git",
       {{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"},
        {"-c", "--config-env", "--exec-path"}}},
      {"npm", node},
      {"pnpm", node},
      {"yarn", node},
      {"cargo", {{"-C", "-Z", "--color", "--config"}, {"--config"}}},
      {"make", {{"-C", "--directory", "-f", "--file"}, {"-f", "--file", "--eval", "-E"}}},
      {"pip", {{"--proxy", "--cache-dir", "--log", "--python"}, {"--python"}}},
      {"docker", {{"-H", "--host", "-c", "--context", "--config", "-l", "--log-level"}}},
      {"kubectl", {{"-n", "--namespace", "--context", "--kubeconfig", "--cluster"}}},
      {"gh", {{"-R", "--repo"}}}};
  return table;
}

// Removes options from `words`, starting at index `from`. False when a risky one was among them.
bool drop_options(Strings& words, std::size_t from, const Preamble& preamble) {
  bool harmless = true;
  std::size_t end = from;
  while (end < words.size() && (words[end].starts_with('-') || words[end].starts_with('+'))) {
    const std::string& option = words[end++];
    if (option == "--") break;
    for (const std::string& risky : preamble.risky) harmless = harmless && !option.starts_with(risky);
    if (contains(preamble.with_value, option)) ++end;
  }
  end = std::min(end + static_cast<std::size_t>(preamble.operands), words.size());
  words.erase(words.begin() + static_cast<std::ptrdiff_t>(from), words.begin() + static_cast<std::ptrdiff_t>(end));
  return harmless;
}

bool is_risky_assignment(const std::string& word) {
  return is_assignment(word) && redirects_programs(std::string_view(word).substr(0, word.find('=')));
}

// The command as typed and beneath each wrapper, outermost first.
std::vector<Reading> unwrap(const Strings& words) {
  std::vector<Reading> layers;
  for (Reading layer{words}; layers.size() < max_layers;) {
    const auto program = std::ranges::find_if_not(layer.words, is_assignment);
    layer.may_allow = layer.may_allow && std::none_of(layer.words.begin(), program, is_risky_assignment);
    layer.words.erase(layer.words.begin(), program);
    if (layer.words.empty()) break;
    layer.words[0] = base_name(layer.words[0]);
    layers.push_back(layer);
    const auto wrapper = wrappers().find(layer.words[0]);
    if (wrapper == wrappers().end()) break;
    if (wrapper->first == "command" && (contains(layer.words, "-v") || contains(layer.words, "-V"))) break;
    layer.words.erase(layer.words.begin());
    layer.may_allow = drop_options(layer.words, 0, wrapper->second) && layer.may_allow;
  }
  return layers;
}

std::optional<std::string> script_of(const Strings& words) {
  constexpr std::array shells{"sh", "bash", "dash", "zsh", "ksh", "ash"};
  if (words[0] == "eval") return join(Strings(words.begin() + 1, words.end()), " ");
  if (!contains(shells, words[0])) return std::nullopt;
  bool has_script = false;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with('-') && !word.starts_with('+')) return has_script ? std::optional(word) : std::nullopt;
    if (word.starts_with("--")) continue;
    has_script = has_script || contains(word, 'c');
    if (word.ends_with('o') || word.ends_with('O')) ++i;
  }
  return std::nullopt;
}

// `risky` is an assignment such as `PATH=x` that is in force, and is put in front of each command that it affects.
void collect_commands(Strings argv, std::string risky, int depth, std::vector<SimpleCommand>& found) {
  if (!risky.empty()) argv.insert(argv.begin(), risky);
  const std::vector<Reading> layers = unwrap(argv);
  if (layers.empty()) return;
  const auto script = script_of(layers.back().words);
  if (!script) return found.push_back({argv});
  const auto commands = depth < max_layers ? split_script(*script) : std::nullopt;
  if (!commands) return found.push_back({argv, true});
  if (const auto word = std::ranges::find_if(argv, is_risky_assignment); !layers.back().may_allow) {
    risky = word != argv.end() ? *word : "PATH=";
  }
  for (const SimpleCommand& command : *commands) {
    collect_commands(command.words, risky, depth + 1, found);
    const auto word = std::ranges::find_if(command.words, is_risky_assignment);
    const bool lasts = command.words[0] == "export" || std::ranges::all_of(command.words, is_assignment);
    if (lasts && word != command.words.end()) risky = *word;
  }
}

// `--force` also covers `--force=x`, and `-f` the bundle `-uf`.
bool has_option(const std::string& wanted, const std::string& word) {
  if (glob_match(wanted, word)) return true;
  if (wanted.starts_with("--")) return word.starts_with(cat(wanted, '='));
  const bool bundle = word.size() > 2 && word[0] == '-' && word[1] != '-';
  return wanted.size() == 2 && wanted[0] == '-' && bundle && contains(word, wanted[1]);
}

}  // namespace

bool redirects_programs(std::string_view variable_name) {
  return variable_name == "PATH" || variable_name.starts_with("LD_") || variable_name == "BASH_ENV";
}

std::vector<Reading> readings_of(const Strings& words) {
  std::vector<Reading> readings = unwrap(words);
  if (readings.empty()) return readings;
  Reading inner = readings.back();
  if (inner.words[0].starts_with("git-")) {
    inner.words[0].erase(0, 4);
    inner.words.insert(inner.words.begin(), "git");
  } else if (const auto options = global_options().find(inner.words[0]); options != global_options().end()) {
    inner.may_allow = drop_options(inner.words, 1, options->second) && inner.may_allow;
  }
  if (inner.words != readings.back().words) readings.push_back(std::move(inner));
  return readings;
}

Strings plain_words(const Strings& words) {
  const std::vector<Reading> layers = unwrap(words);
  return layers.empty() || !layers.back().may_allow ? words : layers.back().words;
}

std::vector<SimpleCommand> commands_of(const Strings& argv) {
  std::vector<SimpleCommand> found;
  collect_commands(argv, "", 0, found);
  if (found.empty()) found.push_back({argv});
  return found;
}

bool CommandPattern::matches(const Strings& reading) const {
  if (reading.size() < words.size() || !std::equal(words.begin(), words.end(), reading.begin(), glob_match))
    return false;
  if (exact) return reading.size() == words.size();
  return with.empty() ||
         std::find_first_of(with.begin(), with.end(), reading.begin() + 1, reading.end(), has_option) != with.end();
}

}  // namespace keepup
