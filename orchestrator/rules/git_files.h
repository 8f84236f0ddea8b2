#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// Which of git's files can make the host's git run a program or look elsewhere.
namespace keepup {

// True for a path, relative to a git folder, that git writes in ordinary work and never obeys.
bool is_ordinary_git_file(std::string_view path);

struct GitSetting {
  std::string key;  // section.subsection.name; only the subsection keeps its case
  std::string value;
  bool operator==(const GitSetting&) const = default;
};

// Nothing for text that git would reject, or that it might read differently than we do.
std::optional<std::vector<GitSetting>> parse_git_config(std::string_view text);
// The last value of `key`, or empty.
std::string git_setting(std::string_view config, std::string_view key);
// How two versions of a config file differ, less what is known to be harmless. A setting that is gone has the value
// "(unset)". What no one setting describes is given a key in parentheses, and the new text's digest.
std::vector<GitSetting> risky_git_changes(std::string_view before, std::string_view after);
// The remotes, upstreams and submodule addresses that one of two versions has and the other lacks.
std::vector<GitSetting> changed_addresses(std::string_view before, std::string_view after);
// Each `branch.NAME.remote` in `config` whose branch has no upstream in `other`.
std::vector<GitSetting> upstreams_only_in(std::string_view config, std::string_view other);
// True for the hook of that name that Git LFS installs, which only runs the user's own git-lfs.
bool is_lfs_hook(std::string_view name, std::string_view content);
// True for content that keeps a folder recognizable as a repository when it is that folder's HEAD.
bool is_valid_git_head(std::string_view content);

}  // namespace keepup
