// Finds the files and variables that git takes its settings from, and reads each as git itself would.
#pragma once

#include "base/caller.h"
#include "git/config.h"

namespace keepup {

// The settings in one file, as git reads them and without what they include. Throws when it cannot read them.
std::vector<GitSetting> git_settings_in(const std::string& file);

// Like `git_settings_in`, for text that has already been read. `file` is only for errors.
std::vector<GitSetting> git_settings_of(const std::string& text, const std::string& file);

// The files of the system's and the user's own git settings, in the order that git reads them.
Strings users_git_files(const Caller& caller);

// The settings given by GIT_CONFIG_KEY_n and GIT_CONFIG_VALUE_n.
std::vector<GitSetting> git_settings_from(const Environment& environment);

std::string git_signing_key(const Caller& caller);

}  // namespace keepup
