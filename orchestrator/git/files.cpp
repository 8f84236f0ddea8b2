#include "git/files.h"

#include <array>

#include "base/path.h"
#include "base/text.h"

namespace keepup {
namespace {

// What editors leave beside a message or a patch while they have it open.
bool is_editors_file(std::string_view name) {
  return matches_any(std::array{".*.sw?", "*~", "#*#", "4913", "*_EDITMSG*", "sed??????"}, name);
}

// Git's own state, such as MERGE_HEAD and COMMIT_EDITMSG.
bool is_in_capitals(std::string_view name) {
  return name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string_view::npos && contains(name, '_');
}

}  // namespace

bool is_ordinary_git_file(std::string_view path) {
  constexpr std::array folders{"refs",     "logs",    "reftable", "rebase-merge", "rebase-apply",        "sequencer",
                               "rr-cache", "objects", "lfs",      "lost-found",   "NOTES_MERGE_WORKTREE"};
  constexpr std::array files{"index*",
                             "HEAD",
                             "packed-refs*",
                             "gc.*",
                             "sharedindex*",
                             "next-index-*",
                             "shallow*",
                             "info",
                             "locked",
                             "description",
                             "rebased-patches",
                             "ADD_EDIT.patch",
                             "addp-hunk-edit.diff",
                             "BISECT_*",
                             "MERGE_*"};
  if (path.ends_with(".lock")) path.remove_suffix(5);
  if (is_within(path, "objects/info") && has_text(path, "alternates")) return false;
  if (!contains(path, '/') && (matches_any(files, path) || is_in_capitals(path) || is_editors_file(path))) return true;
  if (parent_of(path) == "info") return matches_any(std::array{"refs*", "exclude", "sparse-checkout"}, base_name(path));
  return std::ranges::any_of(folders, [&](std::string_view folder) { return is_within(path, folder); });
}

bool is_lfs_hook(std::string_view name, std::string_view content) {
  const Strings lines = split(content, '\n');
  if (lines.size() != 3 || lines[0] != "#!/bin/sh" || lines[2] != cat("git lfs ", name, " \"$@\"")) return false;
  // Between `start` and `end` stands a message for a machine without LFS, which differs from version to version.
  for (const std::string_view printer : {"echo", "printf"}) {
    std::string_view message = lines[1];
    const std::string start = cat("command -v git-lfs >/dev/null 2>&1 || { ", printer, " >&2 \"");
    constexpr std::string_view end = "\"; exit 2; }";
    if (!message.starts_with(start) || !message.substr(start.size()).ends_with(end)) continue;
    message = message.substr(start.size(), message.size() - start.size() - end.size());
    if (message.starts_with(R"(\n%s\n\n" ")")) message.remove_prefix(message.find(' ') + 2);
    return replace_all(std::string(message), "\\n", "").find_first_of("\"$`\\") == std::string::npos;
  }
  return false;
}

bool is_valid_git_head(std::string_view content) {
  return content.starts_with("ref: refs/") ||
         (content.size() >= 40 && content.find_first_not_of("0123456789abcdef") >= 40);
}

}  // namespace keepup
