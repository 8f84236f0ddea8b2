// Works out which files a git setting makes git run, or read as more settings.
#pragma once

#include "base/text.h"
#include "git/config.h"

namespace keepup {

// True when the value is another configuration file. An include's condition is ignored, since a sandbox could make it
// true by switching branches.
bool is_git_include(const GitSetting& setting);

// The paths that the value names, as written: a folder of hooks, or the words of a command line that look like files.
// `is_file` settles a word that could be either. A relative path starts at the work tree.
Strings paths_run_by(const GitSetting& setting, const std::function<bool(const std::string&)>& is_file);

}  // namespace keepup
