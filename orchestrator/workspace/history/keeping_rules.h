// Decides which of a tree's files a history does not copy: the hidden ones, and those in a large ignored folder.
#pragma once

#include "workspace/history/project_history.h"

namespace keepup {

class HiddenFiles {
 public:
  explicit HiddenFiles(std::string workspace) : workspace_(std::move(workspace)) {}

  void add(const SaveRules& rules);
  const std::set<std::string>& keys() const { return keys_; }
  bool covers(const std::string& key) const;

 private:
  std::string workspace_;
  std::set<std::string> keys_;
  std::set<std::string> patterns_;
};

// True for a file that the next launch will hide unless git tracks it.
bool is_root_dotenv(const std::string& key);

// Those of `keys` that are, or lie in, a folder that git ignores and that holds more than `most_bytes`.
// With a negative `most_bytes`, any ignored folder counts.
std::set<std::string> in_ignored_folders(const Strings& keys, std::int64_t most_bytes, ProjectHistory& history,
                                         std::int64_t tree);

// By key, a file of keepup's own with the new content of a .gitignore; empty for one that has been removed.
using NewIgnoreFiles = std::map<std::string, std::string>;

// Those of `keys` that would lie in an ignored folder once the workspace had these files, which are used up.
std::set<std::string> in_folders_ignored_after(const NewIgnoreFiles& files, const std::set<std::string>& keys,
                                               ProjectHistory& history);

}  // namespace keepup
