// Reads the .env files that a profile names under `env.files`.
#pragma once

#include "base/caller.h"
#include "profile/profile.h"

namespace keepup {

// NAME=VALUE lines, with comments, `export` and quotes. Nothing is expanded. An error never repeats a value.
Environment parse_dotenv(std::string_view bytes, const std::string& file);

// Throws for a file that is missing, or that is reached through a symlink which a sandbox could have made.
Environment read_variable_file(const std::string& path, const Profile& profile, const Caller& caller);

// Sets the profile's `file_variables`, or its `variable_files_error`. A later file overrides an earlier one.
void read_variable_files(Profile& profile, const Caller& caller);

}  // namespace keepup
