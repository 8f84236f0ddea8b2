#include "git/config_sources.h"

#include "base/file_memo.h"
#include "base/path.h"
#include "digest/digest.h"
#include "git/run_git.h"

namespace keepup {
namespace {

Environment config_variables(const Caller& caller) {
  Environment environment;
  for (const char* name : {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"}) {
    if (caller.environment.contains(name)) environment[name] = caller.environment.at(name);
  }
  return environment;
}

}  // namespace

std::vector<GitSetting> git_settings_in(const std::string& file) {
  if (!exists(file)) return {};
  static FileMemo<std::vector<GitSetting>> memo;
  // Git would wait for ever on a FIFO, which `read_file` refuses.
  return memo.get(file, {file}, [&] { return git_settings_of(read_file(file).value_or(""), file); });
}

std::vector<GitSetting> git_settings_of(const std::string& text, const std::string& file) {
  static FileMemo<std::vector<GitSetting>> memo;
  return memo.get(sha256_hex(text), {}, [&] {
    auto listed = run_git({"config", "-z", "--no-includes", "--file", "-", "--list"}, {}, "/", text);
    if (!listed) return parse_git_config(text).value_or(std::vector<GitSetting>{});
    std::vector<GitSetting> settings;
    for (const std::string& entry : split(output_about(file, std::move(listed)), '\0')) {
      const std::size_t end = entry.find('\n');
      settings.push_back({entry.substr(0, end), end == std::string::npos ? "true" : entry.substr(end + 1)});
    }
    return settings;
  });
}

Strings users_git_files(const Caller& caller) {
  const auto given = [&](const char* name, const Strings& otherwise) {
    return caller.environment.contains(name) ? Strings{absolute_path(caller.environment.at(name), caller.folder)}
                                             : otherwise;
  };
  const bool skips_system =
      !contains(std::array{"", "0", "false"}, variable(caller.environment, "GIT_CONFIG_NOSYSTEM"));
  Strings files = skips_system ? Strings{} : given("GIT_CONFIG_SYSTEM", {"/etc/gitconfig"});
  std::ranges::move(given("GIT_CONFIG_GLOBAL", {child_of(parent_of(caller.folders.config), "git/config"),
                                                child_of(caller.folders.home, ".gitconfig")}),
                    std::back_inserter(files));
  return files;
}

std::vector<GitSetting> git_settings_from(const Environment& environment) {
  std::vector<GitSetting> settings;
  const std::int64_t count = parse_integer(variable(environment, "GIT_CONFIG_COUNT")).value_or(0);
  for (std::int64_t i = 0; i < count && environment.contains(cat("GIT_CONFIG_KEY_", i)); ++i) {
    std::string key = environment.at(cat("GIT_CONFIG_KEY_", i));
    const std::size_t first = key.find('.');
    const std::size_t last = key.rfind('.');
    if (first == std::string::npos) continue;
    // Only a subsection keeps its case.
    key = cat(lower(key.substr(0, first)), key.substr(first, last - first), lower(key.substr(last)));
    settings.push_back({key, variable(environment, cat("GIT_CONFIG_VALUE_", i))});
  }
  return settings;
}

std::string git_signing_key(const Caller& caller) {
  return std::string(trim(
      output_or_nothing(run_git({"config", "--get", "user.signingkey"}, config_variables(caller), caller.workspace))));
}

}  // namespace keepup
