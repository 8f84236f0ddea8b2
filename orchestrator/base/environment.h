#pragma once

#include <map>
#include <string>

#include "base/text.h"

namespace keepup {

// A process's variables. The daemon works from each caller's, never from its own.
using Environment = std::map<std::string, std::string>;

Environment current_environment();
Environment to_environment(const Strings& entries);
Strings to_entries(const Environment& environment);
// Empty when unset.
std::string variable(const Environment& environment, const std::string& name);
bool is_variable_name(std::string_view name);
// The first executable file of that name on the environment's PATH, skipping relative entries; else empty.
std::string find_program(const std::string& name, const Environment& environment);

// The same where the system keeps its programs. The caller's PATH may lead into the workspace.
std::string find_system_program(const std::string& name);

// TMPDIR or /tmp, as a real path.
std::string temporary_folder(const Environment& environment);

// Where a user's files for keepup are.
struct Folders {
  std::string home;
  std::string config;
  std::string state;
  std::string system = "/etc/keepup";
};

Folders folders_of(const Environment& environment);
std::string current_folder();
// The folder that holds the three programs.
std::string programs_folder();

// The variables by which CI systems tell one job from another, and a short digest of them; both empty outside CI.
Environment ci_job_variables(const Environment& environment);
std::string ci_job(const Environment& environment);

// The name to log an answer under.
std::string current_user();

}  // namespace keepup
