#include "profile/notify_command.h"

#include "base/files.h"
#include "base/path.h"

namespace keepup {

Subprocess notify_process(Strings words, const Caller& caller, const Strings& writable) {
  const auto is_unsafe = [&](const std::string& path) {
    const std::string real = best_effort::real_path_so_far(path);
    const auto holds = [&](const std::string& folder) {
      return is_within(real, best_effort::real_path_so_far(folder));
    };
    return !path.starts_with('/') || caller.in_workspace(path) || std::ranges::any_of(writable, holds);
  };
  Environment environment = caller.environment;
  Strings folders = split(variable(environment, "PATH"), ':');
  std::erase_if(folders, is_unsafe);
  // An empty PATH would mean the current folder.
  environment["PATH"] = folders.empty() ? "/usr/bin:/bin" : join(folders, ":");

  const std::string name = words.at(0);
  words[0] = contains(name, '/') ? expand_path(name, caller.folders.config, caller.folders.home)
                                 : find_program(name, environment);
  if (words[0].empty() || !best_effort::exists(words[0]))
    throw Error(cat("notify: there is no program '", name, "'"), "correct notify: in config.yaml");
  if (is_unsafe(words[0]))
    throw Error(cat("notify: a sandbox can write ", words[0], ", so it is not run"), "move it out of the project");
  return {.argv = std::move(words), .environment = std::move(environment)};
}

}  // namespace keepup
