// Runs the system's git to read a repository that sandboxed code may have written. Hooks, file monitors and
// transports are turned off, or reading could run that code on the host.
// Git reads its index and objects here rather than libgit2, whose packaged versions know neither SHA-256 repositories,
// reftables, nor split and sparse indexes.
#pragma once

#include "base/subprocess.h"

namespace keepup {

// Nothing on a machine without git.
std::optional<Captured> run_git(Strings arguments, Environment environment, const std::string& folder,
                                const std::string& input = {});
// Runs git in one repository, with none of the user's settings.
std::optional<Captured> run_git_in(const std::string& work_tree, const std::string& git_folder,
                                   const Strings& arguments, const std::string& input = {},
                                   Environment environment = {});

// What git printed; empty if it failed.
std::string output_or_nothing(std::optional<Captured> result);
// What git printed. A failure is thrown as an error about `file`.
std::string output_about(const std::string& file, std::optional<Captured> result);

}  // namespace keepup
