#include "git/programs.h"

#include <array>

#include "base/shell.h"

namespace keepup {
namespace {

constexpr std::array path_keys{"core.hookspath", "init.templatedir", "gpg.ssh.allowedsignersfile"};

constexpr std::array command_keys{"core.fsmonitor",
                                  "core.pager",
                                  "core.askpass",
                                  "core.gitproxy",
                                  "*.editor",
                                  "*command",
                                  "*cmd",
                                  "*.helper",
                                  "*.program",
                                  "pager.*",
                                  "diff.external",
                                  "diff.*.textconv",
                                  "filter.*.clean",
                                  "filter.*.smudge",
                                  "filter.*.process",
                                  "merge.*.driver",
                                  "difftool.*.path",
                                  "mergetool.*.path",
                                  "browser.*.path",
                                  "man.*.path",
                                  "remote.*.uploadpack",
                                  "remote.*.receivepack",
                                  "interactive.difffilter",
                                  "uploadpack.packobjectshook",
                                  "sendemail.smtpserver",
                                  "imap.tunnel"};

// These are run only when they start with '!'.
constexpr std::array shell_escape_keys{"alias.*", "submodule.*.update"};

// Each command's words. The script is also cut at spaces and punctuation, so that one that cannot be parsed gives too
// many words and not too few.
std::vector<Strings> commands_in(std::string script) {
  for (const char* top : {"$(git rev-parse --show-toplevel)/", "$PWD/", "${PWD}/"})
    script = replace_all(std::move(script), top, "./");
  for (const char* home : {"$HOME/", "${HOME}/"}) script = replace_all(std::move(script), home, "~/");
  std::vector<Strings> commands;
  for (SimpleCommand& command : split_script(script).value_or(std::vector<SimpleCommand>{}))
    commands.push_back(std::move(command.words));
  script = replace_each(std::move(script), "\t<>'\"=", ' ');
  for (const std::string& line : split(replace_each(std::move(script), ";&|(){}`", '\n'), '\n'))
    commands.push_back(split(line, ' '));
  std::erase_if(commands, [](const Strings& words) { return words.empty(); });
  return commands;
}

// True for `git add package.json` or `make test`, whose arguments are not run. Protecting those arguments would make a
// project's ordinary files read-only.
bool takes_only_data(const Strings& words) {
  constexpr std::array programs{"git",  "echo",  "printf", "cat",  "grep", "ls",   "rm",   "cp",
                                "mv",   "touch", "test",   "head", "tail", "wc",   "less", "diff",
                                "sort", "npm",   "yarn",   "pnpm", "make", "cargo"};
  const auto starts_a_program = [&](const std::string& word) {
    if (words.front() == "make") return word.starts_with("-f") || word.starts_with("--file");
    return words.front() == "git" && contains(std::array{"-c", "-x", "--exec", "bisect", "foreach"}, word);
  };
  return contains(programs, words.front()) && std::ranges::none_of(words, starts_a_program);
}

// True for the `sh` of `cat FILE | sh`, which makes code of another command's data.
bool runs_its_input(const Strings& words) {
  const auto is_flag = [](const std::string& word) { return word.starts_with('-'); };
  return words.front() == "eval" || (contains(std::array{"sh", "bash", "dash", "zsh"}, words.front()) &&
                                     std::all_of(words.begin() + 1, words.end(), is_flag));
}

}  // namespace

bool is_git_include(const GitSetting& setting) {
  return matches_any(std::array{"include.path", "includeif.*.path"}, setting.key) && !setting.value.empty();
}

Strings paths_run_by(const GitSetting& setting, const std::function<bool(const std::string&)>& is_file) {
  if (setting.value.empty()) return {};
  if (matches_any(path_keys, setting.key)) return {setting.value};
  const bool escapes = setting.value.starts_with('!');
  if (matches_any(shell_escape_keys, setting.key) ? !escapes : !matches_any(command_keys, setting.key)) return {};
  Strings paths;
  const std::vector<Strings> commands = commands_in(setting.value.substr(escapes ? 1 : 0));
  const bool runs_data = std::ranges::any_of(commands, runs_its_input);
  for (const Strings& words : commands) {
    if (!runs_data && takes_only_data(words)) continue;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::string& word = words[i];
      if (word.find_first_of("-%$") == 0 || word.find_first_not_of("./") == std::string::npos) continue;
      // A program without a slash is looked up on PATH.
      if (contains(word, '/') || (i > 0 && (contains(word, '.') || is_file(word)))) add_unique(paths, word);
    }
  }
  // Some of these keys are run without a shell, so the whole value may be one path with spaces in it.
  if (contains(setting.value, '/') && is_file(setting.value)) add_unique(paths, setting.value);
  return paths;
}

}  // namespace keepup
