// Says, for both directions of a sync, which paths of a sandbox's copies travel and where the history has them.
#pragma once

#include "backend/remote/file_sync.h"
#include "workspace/history/git_keys.h"

namespace keepup {

class CopyRules {
 public:
  CopyRules(const SandboxPlan& plan, const std::vector<CopiedFolder>& copies);

  // The history's key for a copy of the workspace or of its git folder; empty for any other copy.
  const std::string& top_of(std::uint16_t root) const { return tops_.at(root); }
  std::uint16_t workspace_root() const {
    return static_cast<std::uint16_t>(std::ranges::find(tops_, ".") - tops_.begin());
  }
  std::string history_key(std::uint16_t root, const std::string& key) const { return top_of(root) + key.substr(1); }

  const std::string& git_key() const { return git_key_; }
  // Nothing for a key outside the project's own git folder.
  std::optional<GitKey> in_repository(std::uint16_t root, const std::string& key) const;

  // True where another copy is mounted, and beneath that.
  bool is_covered(std::uint16_t root, const std::string& key) const;
  // True for a folder that has to stay, since another copy is mounted in it.
  bool holds_a_mount(std::uint16_t root, const std::string& key) const;

  bool is_hidden(std::uint16_t root, const std::string& key) const;

 private:
  const SandboxPlan& plan_;
  const std::vector<CopiedFolder>& copies_;
  Strings tops_;
  std::string git_key_;
};

}  // namespace keepup
