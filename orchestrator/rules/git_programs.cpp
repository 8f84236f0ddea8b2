#include "rules/git_programs.h"

#include <array>

#include "rules/shell.h"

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

template <class Patterns>
bool is_one_of(const Patterns& patterns, const GitSetting& setting) {
  return std::ranges::any_of(patterns, [&](const char* pattern) { return glob_match(pattern, setting.key); });
}

// Each command's words. A script that cannot be followed is cut at spaces and punctuation, which errs towards more.
std::vector<Strings> commands_in(std::string script) {
  for (const char* top : {"$(git rev-parse --show-toplevel)/", "$PWD/", "${PWD}/"})
    script = replace_all(std::move(script), top, "./");
  for (const char* home : {"$HOME/", "${HOME}/"}) script = replace_all(std::move(script), home, "~/");
  std::vector<Strings> commands;
  for (SimpleCommand& command : split_script(script).value_or(std::vector<SimpleCommand>{}))
    commands.push_back(std::move(command.words));
  std::ranges::replace_if(
      script, [](char letter) { return contains(std::string_view("\t\n;&|(){}<>'\"`="), letter); }, ' ');
  commands.push_back(split(script, ' '));
  return commands;
}

}  // namespace

bool is_git_include(const GitSetting& setting) {
  return is_one_of(std::array{"include.path", "includeif.*.path"}, setting) && !setting.value.empty();
}

Strings paths_run_by(const GitSetting& setting, const std::function<bool(const std::string&)>& is_file) {
  if (setting.value.empty()) return {};
  if (is_one_of(path_keys, setting)) return {setting.value};
  const bool escapes = setting.value.starts_with('!');
  if (is_one_of(shell_escape_keys, setting) ? !escapes : !is_one_of(command_keys, setting)) return {};
  Strings paths;
  for (const Strings& words : commands_in(setting.value.substr(escapes ? 1 : 0))) {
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
