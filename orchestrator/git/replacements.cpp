#include "git/replacements.h"

#include "base/files.h"
#include "base/path.h"
#include "digest/digest.h"
#include "git/config_changes.h"
#include "git/files.h"
#include "git/upstreams.h"

namespace keepup {

std::vector<GitSetting> objections_to_replacing(const std::string& path, const std::string& before,
                                                const std::string& after, const Caller& caller) {
  if (base_name(path) == "HEAD") {
    if (is_valid_git_head(after)) return {};
    return {{"(not a branch or commit)", sha256_hex(after)}};
  }
  std::vector<GitSetting> changes = risky_git_changes(before, after);
  // A worktree's own settings override the repository's, so even an address that is new there redirects a push.
  if (base_name(path) != "config") {
    for (const GitSetting& setting : changed_addresses(before, after)) add_unique(changes, setting);
  }
  for (const GitSetting& setting : redirected_upstreams(path, upstreams_only_in(after, before), caller))
    add_unique(changes, setting);
  return changes;
}

void note_replacement(const std::string& path, const std::string& before, const std::string& after,
                      const Caller& caller) {
  if (base_name(path) == "config") remember_upstreams(path, upstreams_only_in(before, after), caller);
}

std::optional<std::string> pointer_named_by(const std::string& content, const std::string& git_folder) {
  const std::string pointer = absolute_path(trim(content), git_folder);
  if (base_name(pointer) != ".git" || has_text(trim(content), "\n") || contains(content, '\0')) return std::nullopt;
  // With a symlink on the way, dropping `..` from the text can give another folder than the kernel reaches.
  const auto folder = best_effort::real_path(parent_of(pointer));
  const std::string as_written = cat(content.starts_with('/') ? "" : cat(git_folder, '/'), parent_of(trim(content)));
  if (best_effort::real_path(as_written) != folder) return std::nullopt;
  return folder ? child_of(*folder, ".git") : "";
}

}  // namespace keepup
