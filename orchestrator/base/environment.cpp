#include "base/environment.h"

#include <unistd.h>

#include <cctype>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"

namespace keepup {

Environment current_environment() {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return to_environment(entries);
}

Environment to_environment(const Strings& entries) {
  Environment environment;
  for (const std::string& entry : entries) {
    const std::size_t equals = entry.find('=');
    if (equals != std::string::npos) environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return environment;
}

Strings to_entries(const Environment& environment) {
  Strings entries;
  for (const auto& [name, value] : environment) entries.push_back(cat(name, '=', value));
  return entries;
}

std::string variable(const Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

bool is_variable_name(std::string_view name) {
  return only_has(name, "_") && (name.front() < '0' || name.front() > '9');
}

std::string find_program(const std::string& name, const Environment& environment) {
  for (const std::string& folder : split(variable(environment, "PATH"), ':')) {
    std::string path = child_of(folder, name);
    if (folder.starts_with('/') && access(path.c_str(), X_OK) == 0 && !best_effort::is_folder(path)) return path;
  }
  return {};
}

Folders folders_of(const Environment& environment) {
  const std::string home = variable(environment, "HOME");
  const auto own_folder = [&](const std::string& name, std::string_view fallback) {
    const std::string base = variable(environment, name);
    if (base.starts_with('/')) return absolute_path("keepup", base);
    if (!home.starts_with('/')) throw Error(cat("neither HOME nor ", name, " is an absolute path"), "set HOME");
    return absolute_path(cat(fallback, "/keepup"), home);
  };
  return {.home = absolute_path(home, "/"),
          .config = own_folder("XDG_CONFIG_HOME", ".config"),
          .state = own_folder("XDG_STATE_HOME", ".local/state")};
}

std::string current_folder() {
  const auto folder = best_effort::real_path(".");
  if (!folder) throw system_error("cannot find the current folder", "change to a folder that exists");
  return *folder;
}

std::string programs_folder() {
  const auto self = best_effort::read_link("/proc/self/exe");
  if (!self) throw system_error("cannot find keepup's own programs", "keepup needs /proc");
  return parent_of(*self);
}

// A static program cannot ask a directory service, so a user who is not in /etc/passwd goes by number.
std::string current_user() {
  for (const std::string& line : split(best_effort::read_file("/etc/passwd", 16 * default_read_limit), '\n')) {
    const Strings fields = split(line, ':');
    if (fields.size() > 2 && fields[2] == cat(geteuid())) return fields[0];
  }
  return cat("user", geteuid());
}

std::string find_system_program(const std::string& name) {
  return find_program(name, {{"PATH", "/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin"}});
}

std::string temporary_folder(const Environment& environment) {
  return best_effort::real_path(variable(environment, "TMPDIR")).value_or("/tmp");
}

}  // namespace keepup
