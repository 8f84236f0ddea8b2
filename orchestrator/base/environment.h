// Reads a process's environment variables, and finds the folders and programs that they point to.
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

// Like `find_program`, but searches only the system's folders. The caller's PATH may lead into the workspace, where a
// sandbox could leave a program for the host to run.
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
// The folder that holds keepup, keepupd and keepup-guest.
std::string programs_folder();

// This user's name, under which their approvals and denials are logged.
std::string current_user();

}  // namespace keepup
