// Has libgit2 compare the two sides of a set of changes, as `git diff` would.
#pragma once

#include "wire/history_messages.h"
#include "workspace/history/contents.h"

namespace keepup {

class Patch {
 public:
  // `with_binaries` puts the content of binary files into the text, which `git apply` needs.
  Patch(const FileChanges& changes, Contents& contents, const std::string& main_git, bool with_binaries);
  ~Patch();

  void write_to(int file) const;
  std::vector<wire::LineCounts> line_counts() const;
  // False for a change that a patch cannot hold, as to a folder or a git hook, or whose content was not kept.
  bool shows(const std::string& key) const { return shown_.contains(key); }

 private:
  struct Objects;

  std::unique_ptr<Objects> objects_;
  std::set<std::string> shown_;
};

}  // namespace keepup
