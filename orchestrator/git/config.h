// Reads and writes the text of git's configuration files.
// libgit2 has a parser too, but it reads what it can of a doubtful file. This one refuses any text that git might read
// differently, or a sandbox could write a setting that git obeys and keepup does not see.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keepup {

struct GitSetting {
  std::string key;  // section.subsection.name; only the subsection keeps its case
  std::string value;
  bool operator==(const GitSetting&) const = default;
};

// Nothing for text that git would reject, or that it might read differently than we do.
std::optional<std::vector<GitSetting>> parse_git_config(std::string_view text);

// The last value of `key`, or empty.
std::string git_setting(std::string_view config, std::string_view key);

// The setting as a section header and a line.
std::string git_config_lines(const GitSetting& setting);

}  // namespace keepup
